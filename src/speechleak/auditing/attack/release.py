"""The release to attack, in the form that the attacker was trained on."""

from pathlib import Path

import numpy as np

from speechleak.audio.files import holds_frames, read_span, read_whole
from speechleak.audio.releases import (
    RATE_HZ,
    Features,
    Release,
    Waveform,
    is_empty,
    mixed_down,
    values,
    with_values,
)
from speechleak.audio.resampling import at_rate
from speechleak.base.errors import SpeechleakError
from speechleak.corpora.survey import LONGEST_S, SHORTEST_S
from speechleak.obfuscations.function import checked
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.obfuscations.protect import obfuscate

_RATE_TOLERANCE = 0.03
_USUAL_PEAK_DB, _FLOOR_DB = -25, -120


def read_source(source: Path | Release) -> Release:
    if isinstance(source, Path):
        if not source.is_file():
            raise SpeechleakError(f"There is no file {source}. For a folder of recordings, run an audit.")
        source = read_whole(source) if holds_frames(source) else read_span(source, longest_s=LONGEST_S + 1)
    if source.seconds > LONGEST_S:
        raise SpeechleakError(
            f"It is over the limit of {LONGEST_S} s. Cut out a part, or audit it with --modality continuous."
        )
    if isinstance(source, Features) and source.frames.ndim > 2:  # Made of several channels.
        source = with_values(source, source.frames.mean(axis=1))
    return checked(source)


def release_of(recording: Release, obfuscation: Obfuscation, seed: int | None, name: str) -> Release:
    """As `speechleak obfuscate` makes it, of one channel."""
    if not isinstance(recording, Waveform):
        raise SpeechleakError("It holds frames, not a recording. If it is a release already, add --released.")
    if recording.seconds < SHORTEST_S or not np.ptp(recording.samples):
        raise SpeechleakError(f"It is silent, or too short for a word (under {SHORTEST_S} s).")
    one = mixed_down(recording)
    if not obfuscation.methods:
        return one
    return obfuscate(obfuscation.describe(full=True), one.samples, one.rate_hz, seed=seed, name=name)


def conformed(release: Release, example: Release, obfuscation: Obfuscation) -> Release:
    """Like the example. The release of another method would be guessed wrongly, and so look private."""
    if is_empty(release):
        return example
    fits = abs(release.rate_hz / example.rate_hz - 1) < _RATE_TOLERANCE
    if isinstance(release, Waveform) and isinstance(example, Waveform):
        audio = mixed_down(release) if example.samples.ndim == 1 else release
        # A method that keeps the rate gives 16 kHz in training. Resampling would smear a shuffle's cuts.
        if audio.samples.shape[1:] == example.samples.shape[1:] and (fits or example.rate_hz == RATE_HZ):
            return audio if fits or obfuscation.shuffle else Waveform(at_rate(audio), RATE_HZ)
    elif isinstance(release, Features) and isinstance(example, Features):
        frames, bands = release.frames, obfuscation.methods[-1].bands_named
        if bands:  # A sensor has a calibration of its own, and may add bands above 8 kHz.
            frames = frames[:, : len(bands)] if frames.shape[1] <= len(bands) + 4 else frames
            frames = (frames - frames.max() + _USUAL_PEAK_DB).clip(_FLOOR_DB)
        same_kind = type(release) in (type(example), Features)
        if same_kind and frames.shape[1] == example.frames.shape[1] and (fits or len(frames) == 1):
            return with_values(example, frames)
    raise SpeechleakError(
        f"It holds {_form(release)}, but {obfuscation} releases {_form(example)}. Name the method that made "
        "it or, for a recording, leave out --released."
    )


def _form(release: Release) -> str:
    width = values(release)[0].size
    if isinstance(release, Waveform):
        return f"audio at {release.rate_hz:g} Hz" + f" in {width} channels" * (width > 1)
    return f"{release.rate_hz:g} frames a second of {width} values"
