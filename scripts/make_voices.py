"""Make the built-in corpus: the ten digits in synthetic voices.

Needs Debian's espeak-ng and flite, and `pip install piper-tts`. Run it from the repository's root.
"""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

from speechleak.audio.files import read_span
from speechleak.audio.releases import RATE_HZ, Array, Waveform
from speechleak.base.seeds import rng_for
from speechleak.base.tables import write_table
from speechleak.corpora.survey import speech_span
from speechleak.metrics.numbers import DIGITS

FOLDER = Path("src/speechleak/corpora/voices")
TAKES = (".", ",", "?")  # Falling, level and rising intonation.
ACCENTS = ("en-us", "en-gb", "en-gb-scotland", "en-gb-x-rp", "en-029", "en-us-nyc", "en-gb-x-gbclan")
VARIANTS = (
    "m1", "f1", "m2", "f2", "m3", "f3", "m4", "f4", "m5", "f5", "m6", "linda", "m7", "steph", "klatt",
    "belinda",
    "klatt2", "Annie", "klatt3", "Andy",
)  # fmt: skip
FLITE = {"kal16": 95, "awb": 130, "rms": 100, "slt": 175}
PIPER = ("en_US/ljspeech/medium", "en_US/john/medium", "en_GB/cori/high")
# Playing a voice faster or slower moves its formants, as a shorter or longer vocal tract would.
SIZES = (0.88, 0.94, 1.0, 1.07, 1.14)

Voice = Callable[[str, np.random.Generator], Waveform]


def run(*command: object) -> Waveform:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "said.wav")
        subprocess.run([*map(str, command), path], check=True)
        return read_span(path)


def espeak(voice: str, text: str, rng: np.random.Generator) -> Waveform:
    return run("espeak-ng", "-v", voice, "-s", rng.integers(140, 210), "-p", rng.integers(35, 65), text, "-w")


def flite(voice: str, text: str, rng: np.random.Generator) -> Waveform:
    stretch, pitch = rng.uniform(0.8, 1.2), FLITE[voice] * rng.uniform(0.85, 1.2)
    settings = ("--setf", f"duration_stretch={stretch}", "--setf", f"int_f0_target_mean={pitch}")
    return run("flite", "-voice", voice, *settings, "-t", text, "-o")


def piper(voice: PiperVoice, text: str, rng: np.random.Generator) -> Waveform:
    said = next(
        iter(voice.synthesize(text.capitalize(), SynthesisConfig(length_scale=rng.uniform(0.95, 1.3))))
    )
    return Waveform(said.audio_float_array, said.sample_rate)


def voices() -> Iterator[tuple[str, Voice, float]]:
    for number, variant in enumerate(VARIANTS):
        yield f"espeak-{variant.lower()}", partial(espeak, f"{ACCENTS[number % len(ACCENTS)]}+{variant}"), 1
    engines: dict[str, Voice] = {f"flite-{name}": partial(flite, name) for name in FLITE}
    for name in PIPER:
        model = f"en/{name}/{name.replace('/', '-')}.onnx"
        files = [hf_hub_download("rhasspy/piper-voices", model + ending) for ending in ("", ".json")]
        engines[f"piper-{name.split('/')[1]}"] = partial(piper, PiperVoice.load(*files))
    for name, voice in engines.items():
        for size in SIZES:
            yield f"{name}-{round(100 * size)}", voice, size


def clip(said: Waveform, size: float) -> Array:
    samples = soxr.resample(said.samples, said.rate_hz * size, RATE_HZ)
    start, end = speech_span(samples)
    return 0.5 * samples[start:end] / np.abs(samples).max()


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    rows = []
    pause = np.zeros(RATE_HZ // 20, np.float32)
    for speaker, voice, size in voices():
        rng, pieces = rng_for("voices", speaker), []
        for word in DIGITS:
            for ending in TAKES:
                start = sum(map(len, pieces))
                pieces += [clip(voice(word + ending, rng), size), pause]
                rows.append({
                    "path": f"{speaker}.opus", "speaker": speaker, "text": word, "start": start / RATE_HZ,
                    "end": (start + len(pieces[-2])) / RATE_HZ, "engine": speaker.partition("-")[0],
                    "voice": "synthetic",
                })  # fmt: skip
        # One file a voice, since a container for each clip would outweigh the audio.
        soundfile.write(
            FOLDER / f"{speaker}.opus",
            np.concatenate(pieces),
            RATE_HZ,
            "OPUS",
            format="OGG",
            compression_level=0.9,
        )
    write_table(FOLDER / "manifest.csv", list(rows[0]), rows)


if __name__ == "__main__":
    main()
