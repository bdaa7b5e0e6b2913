"""Example trials to see and hear."""

import base64
import io
from dataclasses import dataclass

import numpy as np
import soundfile
from matplotlib.image import imsave

from speechleak.audio import spectra
from speechleak.audio.files import read_release
from speechleak.audio.releases import RATE_HZ, Release, Spectrogram, Waveform
from speechleak.audio.resampling import at_rate
from speechleak.auditing.results.audit import Audit
from speechleak.auditing.results.records import Example
from speechleak.report.tables import place_of

_BANDS = 80


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


@dataclass(frozen=True)
class ShownExample:
    title: str
    spoken: str
    heard: dict[str, str]
    stages: dict[str, tuple[str, str | None]]
    """A picture and, for audio, a sound."""


def shown(audit: Audit, example: Example) -> ShownExample:
    guesses = {
        cell.who: guessed
        for cell, run in audit.runs.items()
        if (cell.corpus, cell.modality, cell.obfuscation, cell.condition)
        == (example.corpus, example.modality, example.obfuscation, example.condition)
        for guessed in run.guesses
        if guessed.trial == example.trial
    }
    releases = {stage: read_release(path) for stage, path in example.files.items()}
    place = place_of(example.corpus, example.modality, example.condition)
    return ShownExample(
        f"{audit.name_of(example.obfuscation)}: {place}",
        next(iter(guesses.values())).reference,
        {who: guessed.candidates[0] for who, guessed in guesses.items()},
        {
            stage: (_picture(release), _sound(release) if isinstance(release, Waveform) else None)
            for stage, release in releases.items()
        },
    )


def _picture(release: Release) -> str:
    if isinstance(release, Waveform):
        release = Spectrogram(
            spectra.power_spectrogram(at_rate(release), shape=spectra.HANN), spectra.FRAME_RATE_HZ
        )
    shown = release.frames
    if isinstance(release, Spectrogram):
        shown = spectra.decibels(spectra.bin_power(release) @ spectra.mel_filters(_BANDS), 70)
    image = io.BytesIO()
    imsave(image, shown.T, cmap="cividis", origin="lower", format="png")
    return data_url("image/png", image.getvalue())


def _sound(release: Waveform) -> str:
    samples = at_rate(release)  # Browsers refuse rates as low as a release's.
    sound = io.BytesIO()
    soundfile.write(sound, 0.8 * samples / max(float(np.abs(samples).max()), 1e-9), RATE_HZ, format="MP3")
    return data_url("audio/mpeg", sound.getvalue())
