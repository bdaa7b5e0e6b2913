"""One pass over a corpus's audio before any training: it finds every bad file and fills the cache."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np

from speechleak.audio import spectra
from speechleak.audio.files import seconds_of
from speechleak.audio.releases import RATE_HZ, Array
from speechleak.base import cache
from speechleak.base.errors import BadAudioError, SpeechleakError
from speechleak.base.seeds import fingerprint
from speechleak.base.storage import file_stamp, replacing, write_text
from speechleak.corpora.corpus import Corpus, Sound, Utterance

SHORTEST_S = 0.1
LONGEST_S = 120
_PACKED_SAMPLES = 12 * 3600 * RATE_HZ  # Beyond this, audio streams from its own files.
_FILES_AT_ONCE = 256
_LARGE_BYTES = 50_000

_FRAME = RATE_HZ // 100
_MARGIN_FRAMES = 3
_LONGEST_STOP_FRAMES = 20


def survey(corpus: Corpus, channel: int | None = None) -> tuple[Corpus, list[str]]:
    """The corpus's good utterances, each with its `sound`, and a sentence for each bad one."""
    utterances = [replace(utterance, channel=channel) for utterance in corpus.utterances]
    key = fingerprint(
        cache.code_fingerprint("audio", "corpora"), channel,
        [(file_stamp(u.path), u.start_s, u.end_s) for u in utterances],
    )  # fmt: skip
    with cache.entry("audio", f"{key}.json") as index:
        pack = index.with_suffix(".f32")
        if not index.exists():
            write_text(index, json.dumps(list(_decode_into(pack, utterances))))
        surveyed = json.loads(index.read_text(encoding="utf-8"))
    good = tuple(
        replace(utterance, sound=Sound(*found))
        for utterance, found in zip(utterances, surveyed, strict=True)
        if not isinstance(found, str)
    )
    return replace(corpus, utterances=good), [found for found in surveyed if isinstance(found, str)]


def refuse(problems: Iterable[str]) -> None:
    if listed := sorted(set(problems)):
        lines = "\n".join(f"  {problem}" for problem in listed)
        raise SpeechleakError(f"Mend or remove these recordings, or leave them out with --skip-bad:\n{lines}")


def _decode_into(pack: Path, utterances: list[Utterance]) -> Iterator[tuple[object, ...] | str]:
    packed = 0
    with replacing(pack) as draft, draft.open("wb") as file, ThreadPoolExecutor(4) as pool:
        for start in range(0, len(utterances), _FILES_AT_ONCE):
            for found in pool.map(_inspect, utterances[start : start + _FILES_AT_ONCE]):
                if isinstance(found, str):
                    yield found
                    continue
                samples, sound = found
                if packed < _PACKED_SAMPLES:
                    file.write(samples.data)
                    sound = replace(sound, pack=str(pack), offset=packed)
                    packed += len(samples)
                yield astuple(sound)


def _inspect(utterance: Utterance) -> tuple[Array, Sound] | str:
    try:
        # Only a large file can be long, and opening each small one twice would double the survey's time.
        is_large = utterance.path.is_file() and utterance.path.stat().st_size > _LARGE_BYTES
        end_s = utterance.end_s or (seconds_of(utterance.path) if is_large else 0)
        if end_s - utterance.start_s > LONGEST_S or len(samples := utterance.samples()) > LONGEST_S * RATE_HZ:
            raise BadAudioError(
                utterance.path,
                f"is over the limit of {LONGEST_S} s a trial; give spans with start,end in a manifest",
            )
        if len(samples) < SHORTEST_S * RATE_HZ:
            raise BadAudioError(utterance.path, f"is too short for a word (under {SHORTEST_S} s)")
        if np.ptp(samples[_FRAME:-_FRAME]) < 2**-20:
            raise BadAudioError(utterance.path, "is silent")
    except BadAudioError as error:
        return str(error)
    return samples, Sound(hashlib.sha256(samples.data).hexdigest()[:32], len(samples), *speech_span(samples))


def speech_span(samples: Array) -> tuple[int, int]:
    """Where the one word of a clip lies: the loudest stretch of sound, with the closures of its stops."""
    frames = spectra.sliding(samples, _FRAME, _FRAME)
    loudness = spectra.decibels(frames.var(axis=1))
    # The first difference lifts fricatives, which are weak but high.
    sounding = _above_floor(loudness) | _above_floor(spectra.decibels(np.diff(frames).var(axis=1)))
    active = np.flatnonzero(sounding)
    stretches = np.split(active, np.flatnonzero(np.diff(active) > _LONGEST_STOP_FRAMES) + 1)
    word = max(stretches, key=lambda stretch: (10 ** (loudness[stretch] / 20)).sum())
    return int(max(0, word[0] - _MARGIN_FRAMES) * _FRAME), int(
        min(len(samples), (word[-1] + 1 + _MARGIN_FRAMES) * _FRAME)
    )


def _above_floor(level_db: Array) -> Array:
    """Clear of the noise; but a clip that is all speech has no noise to measure, hence the upper limit."""
    floor_db = np.sort(level_db)[len(level_db) // 10]
    return level_db >= np.clip(floor_db + 10, -35, -18)
