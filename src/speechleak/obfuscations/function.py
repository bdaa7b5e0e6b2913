"""A user's own function, `f(samples, rate_hz, rng, **options)`."""

from dataclasses import dataclass, replace

import numpy as np

from speechleak.audio.levels import as_array, as_float, gain_into_range, peak
from speechleak.audio.releases import MOST_CHANNELS, Array, Features, Release, Waveform, values, with_values
from speechleak.base.errors import SpeechleakError
from speechleak.base.plugins import Plugin
from speechleak.obfuscations.method import Context, Method


@dataclass(frozen=True)
class Function(Method):
    """It returns an array at the same rate, or a release."""

    plugin: Plugin

    name = "function"
    runs_code = True
    needs_range = True

    def explain(self) -> str:
        return f"passes the sound through the custom function {self.plugin.name}"

    def apply(self, mono: Waveform, context: Context) -> Release:
        function = self.plugin.load()
        try:
            # A copy, since the function may work in place.
            result = function(mono.samples.copy(), mono.rate_hz, context.rng, **self.plugin.arguments)
            if isinstance(result, Waveform | Features):
                return checked(result)
            if (result := as_array(result)).ndim > 1:
                raise _not_audio(result)
            return checked(with_values(mono, result))
        except Exception as error:
            raise SpeechleakError(f"{self.plugin} failed: {type(error).__name__}: {error}") from error

    def describe(self, *, full: bool = False) -> str:
        return str(self.plugin)

    def fingerprint(self) -> str:
        return self.plugin.fingerprint()


def checked(release: Release) -> Release:
    """A release from outside, as finite float32 values. An empty one becomes one silent sample or frame."""
    numbers = as_array(values(release))
    if numbers.dtype.kind not in "biuf" or not numbers.ndim:
        raise SpeechleakError("it gave no array of real numbers.")
    if not numbers.size:
        numbers = np.zeros([max(1, size) if axis else 1 for axis, size in enumerate(numbers.shape)])
    if not (np.abs(numbers) <= np.finfo(np.float32).max).all():
        raise SpeechleakError("it gave values that are not numbers (NaN or infinity).")
    if not 0 < release.rate_hz < np.inf:
        raise SpeechleakError(f"it gave a rate of {release.rate_hz} Hz.")
    if isinstance(release, Features):
        return with_values(release, numbers.reshape(len(numbers), -1).astype(np.float32))
    if numbers.ndim > 2 or numbers[0].size > MOST_CHANNELS:
        raise _not_audio(numbers)
    samples = as_float(numbers[:, 0] if numbers.shape[1:] == (1,) else numbers)
    # Whole-numbered samples would clip it, or round it away, and so differ from what was audited.
    bits = release.bits if gain_into_range(peak(samples)) == 1 else 32
    return replace(release, samples=samples, bits=bits)


def _not_audio(numbers: Array) -> SpeechleakError:
    return SpeechleakError(
        f"it gave an array of shape {numbers.shape}. Return Features(frames, rate_hz) for frames, or "
        "Waveform(samples × channels, rate_hz) for several channels."
    )
