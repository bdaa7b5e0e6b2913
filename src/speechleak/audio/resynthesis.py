"""Audio at 16 kHz from whatever was released."""

import numpy as np
import scipy.fft

from speechleak.audio import spectra
from speechleak.audio.releases import Array, Spectrogram, Waveform
from speechleak.audio.resampling import at_rate

_GRIFFIN_LIM_ROUNDS = 8


def restored_power(spectrogram: Spectrogram, frame_rate_hz: float = spectra.FRAME_RATE_HZ) -> Array:
    """The best guess at the original spectrogram that needs no training: frames × 257 bins."""
    frames = max(1, round(spectrogram.seconds * frame_rate_hz))
    # A smoothed frame describes the block that ends with it.
    lag = 0.4 if spectrogram.memory else 0
    positions = np.arange(frames) * spectrogram.rate_hz / frame_rate_hz + lag
    sides, share = spectra.neighbours(positions, len(spectrogram.power) - 1)
    before, after = np.cbrt(spectra.fresh_power(spectrogram))[sides]
    return (before + (after - before) * share[:, None]) ** 3


def overlap_add(frames: Array, hop: int) -> Array:
    """The sum of frames that overlap by half, less the half frame before the first centre."""
    return (spectra.pad(frames[1:, :hop], 0, 1) + frames[:, hop : 2 * hop]).ravel()


def audible(release: Waveform | Spectrogram) -> Array:
    """Samples at 16 kHz. A spectrogram gets its phases by Griffin and Lim's method."""
    if isinstance(release, Waveform):
        return at_rate(release)
    magnitude = np.sqrt(restored_power(release))
    window = spectra.window(spectra.WINDOW, spectra.HAMMING)
    weight = overlap_add(np.tile(window**2, (len(magnitude) + 1, 1)), spectra.HOP)[: -spectra.HOP]
    samples: Array = np.random.default_rng(0).standard_normal(len(weight), np.float32)
    for _ in range(_GRIFFIN_LIM_ROUNDS):
        frames = spectra.centred(samples, spectra.WINDOW, spectra.HOP)[: len(magnitude)]
        spectrum = scipy.fft.rfft(frames * window, spectra.FFT)
        spectrum *= magnitude / np.abs(spectrum).clip(1e-12)
        samples = overlap_add(scipy.fft.irfft(spectrum)[:, : spectra.WINDOW] * window, spectra.HOP) / weight
    return samples
