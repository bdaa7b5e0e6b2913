"""More voices from few: each recording with another pitch, intonation, vocal tract and pace, by Praat."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace

import numpy as np

from speechleak.audio.releases import RATE_HZ, Array
from speechleak.base import cache
from speechleak.base.seeds import fingerprint, rng_for
from speechleak.base.storage import replacing, write_text
from speechleak.corpora.corpus import Sound, Utterance, content_fingerprint

_PITCH_RANGE_HZ, _NEW_PITCH_HZ = (65, 450), (85, 260)
# Across adults, formants rise by about a sixth while the pitch doubles.
_FORMANTS_BY_PITCH = 0.2
_FORMANT_SPREAD, _PACE = 0.05, 0.22
_MARGIN = RATE_HZ // 20
_SHARD = 32


def converted(utterances: Sequence[Utterance], copies: int) -> list[Utterance]:
    """So many of each, cached. They keep their speakers' names, since they are no new speakers."""
    starts = range(0, len(utterances), _SHARD)
    # Each process takes the shards in an order of its own, so that none waits for another to do them all.
    shards = {
        start: _converted_shard(utterances[start : start + _SHARD], copies)
        for start in sorted(starts, key=lambda start: fingerprint(os.getpid(), start))
    }
    return [voice for start in starts for voice in shards[start]]


def _converted_shard(utterances: Sequence[Utterance], copies: int) -> list[Utterance]:
    key = fingerprint(cache.code_fingerprint("learning"), content_fingerprint(utterances), copies)
    with cache.entry("audio", f"{key}.json") as index:
        pack = index.with_suffix(".f32")
        if not (index.exists() and pack.exists()):
            sounds: list[Sound] = []
            with replacing(pack) as draft, draft.open("wb") as file:
                for sound, samples in ((u.sound, each) for u in utterances for each in _voices(u, copies)):
                    start, end = (
                        at * len(samples) // sound.length for at in (sound.speech_start, sound.speech_end)
                    )
                    digest = fingerprint(key, len(sounds))
                    sounds.append(Sound(digest, len(samples), start, end, str(pack), file.tell() // 4))
                    file.write(samples.data)
            write_text(index, json.dumps(list(map(astuple, sounds))))
        stored = json.loads(index.read_bytes())
    # The pack is their only file: if it is cleared meanwhile, reading fails instead of giving the original.
    return [
        replace(utterances[number // copies], path=pack, sound=Sound(*each))
        for number, each in enumerate(stored)
    ]


def _voices(utterance: Utterance, copies: int) -> Iterator[Array]:
    from parselmouth import Sound as PraatSound
    from parselmouth import praat

    rng, samples = rng_for("voice", utterance.sound.digest), utterance.samples()
    praat.run(f"random_initializeWithSeedUnsafelyButPredictably: {rng.integers(2**31)}")
    sound = PraatSound(np.pad(samples, _MARGIN).astype(float), RATE_HZ)
    pitch = sound.to_pitch(0.015, *_PITCH_RANGE_HZ)
    voiced = (found := pitch.selected_array["frequency"])[found > 0]
    for _ in range(copies):
        if not len(voiced):  # Whispered or faint: there is no pitch to move.
            yield samples
            continue
        own_hz = float(np.median(voiced))
        new_hz = float(np.clip(np.exp(rng.uniform(*np.log(_NEW_PITCH_HZ))), own_hz / 2, own_hz * 2))
        formants = (new_hz / own_hz) ** _FORMANTS_BY_PITCH * np.exp(rng.normal(0, _FORMANT_SPREAD))
        pace = np.exp(rng.uniform(-_PACE, _PACE))
        # A wider intonation must not take the lowest pitch to zero.
        intonation = min(rng.uniform(0.3, 1.7), 0.6 / max(1 - voiced.min() / own_hz, 0.01))
        changed = praat.call([sound, pitch], "Change gender", formants, new_hz, intonation, pace).values[0]
        kept = changed[round(_MARGIN * pace) : -round(_MARGIN * pace)]
        yield (kept * np.abs(samples).max() / max(np.abs(kept).max(), 1e-9)).astype(np.float32)
