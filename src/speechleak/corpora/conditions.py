"""Noise and rooms: what happens to speech before it reaches the microphone."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import scipy.fft

from speechleak.audio.files import read_span, recordings_in
from speechleak.audio.levels import unclipped
from speechleak.audio.releases import RATE_HZ, Array, mixed_down
from speechleak.audio.resampling import at_rate
from speechleak.base.errors import SpeechleakError
from speechleak.base.seeds import fingerprint
from speechleak.base.storage import file_digest
from speechleak.corpora.placement import Placement, at_level, traffic_noise
from speechleak.corpora.trials import Speech

LONGEST_REVERBERATION_S = 5
_LONGEST = LONGEST_REVERBERATION_S * RATE_HZ
_NOISE_SECONDS_A_FILE = 300


@dataclass(frozen=True)
class Sounds:
    """A folder of noises or impulse responses. Its `repr` shows their content, not their place."""

    files: tuple[tuple[Path, str], ...]
    name: str

    @classmethod
    def read(cls, folder: Path) -> Sounds:
        paths = [folder] if folder.is_file() else recordings_in(folder)
        if not paths:
            raise SpeechleakError(f"There are no recordings in {folder}.")
        sounds = cls(tuple((path, file_digest(path)) for path in paths), folder.name)
        for path, digest in sounds.files:
            if not _load(path, digest).any():
                raise SpeechleakError(f"{path} is silent.")
        return sounds

    def __repr__(self) -> str:
        return fingerprint([digest for _, digest in self.files])

    def draw(self, rng: np.random.Generator) -> Array:
        return _load(*self.files[rng.integers(len(self.files))])


@lru_cache(maxsize=32)
def _load(path: Path, _digest: str) -> Array:
    return at_rate(mixed_down(read_span(path, longest_s=_NOISE_SECONDS_A_FILE)))


@dataclass(frozen=True)
class Condition:
    noise: Sounds | None = None
    snr_db: float = 0
    room: Sounds | float | None = None
    """Impulse responses, or a reverberation time in seconds."""
    placement: Placement | None = None
    """Sets the levels and the room, in place of `snr_db` and `room`."""

    def __str__(self) -> str:
        if self.placement:
            return f"{self.placement} of {self.noise.name if self.noise else 'traffic noise'}"
        room = self.room and (
            f"room {self.room.name}" if isinstance(self.room, Sounds) else f"room {self.room:g} s"
        )
        noise = self.noise and f"noise {self.noise.name} at {self.snr_db:g} dB"
        return ", ".join(str(part) for part in (room, noise) if part)

    @property
    def speech_above_noise_db(self) -> float:
        if self.placement:
            return self.placement.speech_dba - self.placement.ambient_dba
        return self.snr_db if self.noise else np.inf

    def apply(self, speech: Speech, rng: np.random.Generator) -> Speech:
        if self.placement:
            samples = self._placed(speech.samples, self.placement, rng)
        elif self.room or self.noise:
            samples = self._mixed(speech, rng)
        else:
            return speech
        return replace(speech, samples=unclipped(samples))

    def _placed(self, samples: Array, placement: Placement, rng: np.random.Generator) -> Array:
        if placement.reflected:
            response = simulated_room(placement.reverberation_s, rng)
            response[1:] *= np.sqrt(placement.reflected / placement.direct)
            samples = reverberate(samples, response)
        noise = scaled_noise(self.noise.draw(rng) if self.noise else traffic_noise(), len(samples), 1, rng)
        return at_level(samples, placement.speech_dba, speech=True) + at_level(noise, placement.ambient_dba)

    def _mixed(self, speech: Speech, rng: np.random.Generator) -> Array:
        samples = speech.samples
        if self.room:
            response = (
                self.room.draw(rng) if isinstance(self.room, Sounds) else simulated_room(self.room, rng)
            )
            samples = reverberate(samples, response, int(np.abs(response[:_LONGEST]).argmax()))
        if self.noise:
            # Against the words' power, so that longer pauses do not lower the noise.
            spoken_s = sum(end - start for start, end in speech.boundaries or [(0, len(samples) / RATE_HZ)])
            power = float(samples @ samples) / (spoken_s * RATE_HZ)
            samples = samples + scaled_noise(
                self.noise.draw(rng), len(samples), power / 10 ** (self.snr_db / 10), rng
            )
        return samples


def scaled_noise(noise: Array, length: int, power: float, rng: np.random.Generator) -> Array:
    """A random stretch of the noise, looped if need be."""
    start = rng.integers(len(noise))
    stretch = (
        noise[start : start + length]
        if start + length <= len(noise)
        else np.resize(np.roll(noise, -start), length)
    )
    return stretch * np.float32(np.sqrt(power * length / max(float(stretch @ stretch), 1e-20)))


def simulated_room(reverberation_s: float, rng: np.random.Generator) -> Array:
    """Polack's model: the direct sound, then as much energy in noise that falls by 60 dB in that time."""
    length = max(2, round(reverberation_s * RATE_HZ))
    tail = rng.standard_normal(length) * 10 ** (-3 * np.arange(length) / length)
    return np.concatenate([[np.linalg.norm(tail)], tail]).astype(np.float32)


def reverberate(samples: Array, response: Array, direct: int = 0) -> Array:
    """At the same length and level, and with the response's sample `direct` where the dry sound was."""
    response = response[:_LONGEST]
    size = scipy.fft.next_fast_len(len(samples) + len(response), real=True)
    wet = scipy.fft.irfft(scipy.fft.rfft(samples, size) * scipy.fft.rfft(response, size), size)
    wet = wet[direct:][: len(samples)]
    return wet * np.float32(np.sqrt((samples @ samples) / max(float(wet @ wet), 1e-20)))
