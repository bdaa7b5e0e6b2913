"""A list of words, spoken alone and in strings by many synthetic voices, and written as a corpus."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import combinations, count, cycle, islice
from pathlib import Path

import numpy as np
import soundfile

from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array
from speechleak.audio.resampling import at_rate
from speechleak.base.seeds import rng_for
from speechleak.base.storage import replacing
from speechleak.base.tables import write_table
from speechleak.corpora.synthetic.kokoro import Synthesiser, Voice
from speechleak.metrics.languages import is_english
from speechleak.metrics.numbers import DIGITS
from speechleak.metrics.vocabulary import Words, digits_in

# Kokoro's own voices. None has two roles, so no tested blend is akin to one that is trained on.
_BUILT_IN_VOICES = {
    "train": "af_alloy af_nova am_echo am_onyx bf_alice bm_daniel",
    "validation": "af_river am_liam bf_lily",
    "test": "af_jessica af_sky am_eric am_puck bm_fable",
}
_ATTACKERS_VOICES = """
    af_aoede af_bella af_heart af_kore af_nicole af_sarah am_adam am_fenrir am_michael am_santa bf_emma
    bf_isabella bm_george bm_lewis ef_dora em_alex em_santa ff_siwis hf_alpha hf_beta hm_omega hm_psi if_sara
    im_nicola jf_alpha jf_gongitsune jf_nezumi jf_tebukuro jm_kumo pf_dora pm_alex pm_santa zf_xiaobei
    zf_xiaoxiao zm_yunjian zm_yunxi zm_yunyang
"""
_SPEEDS, _WORD_SPEEDS = (0.7, 1.2), (0.85, 1.3)
_COMMA_SHARE, _OH_SHARE = 0.25, 0.3
_ENDINGS = (".", ".", ".", ",", "?", "!")
_MARGIN_FRAMES = 4
_FRAME = RATE_HZ // 100


@dataclass(frozen=True)
class Part:
    """What one voice says."""

    voice: Voice
    texts: Sequence[Words]
    split: str = ""


def built_in_parts(words: Words, voices: Mapping[str, int], takes: int) -> Iterator[Part]:
    """So many voices in each split, each saying every word alone, `takes` times."""
    for split, number in voices.items():
        for voice in _blends(_BUILT_IN_VOICES[split].split(), number):
            yield Part(voice, [(word,) for word in words for _ in range(takes)], split)


def attackers_parts(words: Words, voices: int, lengths: Sequence[int]) -> Iterator[Part]:
    """Each voice says one string of each length. All words are said about equally often."""
    rng = rng_for("strings", words)
    # Each round has every word twice, so that a word can follow itself.
    rounds = (words[index % len(words)] for _ in count() for index in rng.permutation(2 * len(words)))
    for voice in _blends(_ATTACKERS_VOICES.split(), voices):
        yield Part(voice, [tuple(islice(rounds, length)) for length in lengths])


def _blends(names: Sequence[str], number: int) -> list[Voice]:
    rng = rng_for("blends", names)
    # Each is mostly English, since the others alone mispronounce it.
    pairs = [pair for pair in combinations(names, 2) if pair[0][0] in "ab"]
    shuffled = cycle([pairs[index] for index in rng.permutation(len(pairs))])
    voices: dict[str, Voice] = {}
    while len(voices) < number:
        first, second = next(shuffled)
        voice = Voice(first, second, round(rng.uniform(0.15, 0.85), 2))
        voices[voice.name] = voice
    return list(voices.values())


def record(parts: Sequence[Part], language: str, folder: Path, threads: int) -> None:
    """One file a voice, since a container for each clip would outweigh the audio. The manifest comes last."""
    synthesiser = Synthesiser(language, [part.voice for part in parts])
    # eSpeak knows a numeral's vowels, which Arabic and Hebrew script leave out.
    written = {name: str(digit) for digit, name in enumerate(digits_in(language))}
    words = {word for part in parts for text in part.texts for word in text}
    digits = is_english(language) and words <= set(DIGITS)
    sounds = {
        (word, british): synthesiser.pronunciation(written.get(word, word), british=british)
        for word in sorted(words) + ["oh"] * digits
        for british in (False, True)
    }

    def spoken(text: Words, voice: Voice, rng: np.random.Generator) -> tuple[str, Array]:
        says_oh = digits and len(text) > 1 and rng.random() < _OH_SHARE
        text = tuple("oh" if says_oh and word == "zero" else word for word in text)
        said = [sounds[word, voice.first[0] == "b"] for word in text]
        phrases = [word + "," * (rng.random() < _COMMA_SHARE) for word in said[:-1]]
        sentence = " ".join([*phrases, said[-1] + rng.choice(_ENDINGS)])
        speed = rng.uniform(*(_SPEEDS if phrases else _WORD_SPEEDS))
        return " ".join(text), _trimmed(at_rate(synthesiser.say(sentence, voice, speed)))

    def write(part: Part) -> list[dict[str, object]]:
        rng, name = rng_for("speech", part.voice.name), part.voice.name
        texts, clips = zip(*(spoken(text, part.voice, rng) for text in part.texts), strict=True)
        with replacing(folder / f"{name}.opus") as draft:
            soundfile.write(
                draft, np.concatenate(clips), RATE_HZ, "OPUS", format="OGG", compression_level=0.94
            )
        edges = np.cumsum([0, *map(len, clips)]) / RATE_HZ
        return [
            {
                "path": f"{name}.opus", "speaker": name, "text": text, "split": part.split,
                "start": start, "end": end, "voice": "synthetic",
            }
            for text, start, end in zip(texts, edges.tolist(), edges[1:].tolist(), strict=False)
        ]  # fmt: skip

    with ThreadPoolExecutor(threads) as pool:
        rows = [row for written_rows in pool.map(write, parts) for row in written_rows]
    write_table(folder / "manifest.csv", list(rows[0]), rows)


def _trimmed(samples: Array) -> Array:
    sounding = np.flatnonzero(spectra.decibels(spectra.sliding(samples, _FRAME, _FRAME).var(axis=1)) > -45)
    kept = samples[
        max(0, sounding[0] - _MARGIN_FRAMES) * _FRAME : (sounding[-1] + 1 + _MARGIN_FRAMES) * _FRAME
    ]
    return 0.5 * kept[: len(kept) // _FRAME * _FRAME] / np.abs(kept).max()
