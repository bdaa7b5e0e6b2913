"""A source-filter vocoder: pulses and noise, shaped by an estimated spectrum."""

import numpy as np
import torch
from torch import Tensor

from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array, Spectrogram, Waveform, mixed_down
from speechleak.audio.resampling import at_rate
from speechleak.base.seeds import rng_for
from speechleak.learning.analyses import FRAME_RATE_HZ, RANGE_DB, TOP
from speechleak.learning.enhancement.network import USUAL_PITCH_HZ, VocoderInput

_STEPS_A_FRAME = 4
_HOP, _WINDOW = RATE_HZ // FRAME_RATE_HZ // _STEPS_A_FRAME, 320
_HZ = torch.linspace(0, RATE_HZ / 2, spectra.BINS)
_PULSED = ((6000 - _HZ) / 3000).clamp(0, 0.99)  # Even a vowel is noise at high frequencies.
_PASSBAND = 0.45


def synthesise(estimate: VocoderInput, low_band: Waveform | None = None) -> Array:
    """Samples at 16 kHz. Audio at a low rate is kept as it is, and only what lies above it is made."""
    levels, voicing, pitch = estimate
    length = len(levels) * _STEPS_A_FRAME * _HOP
    hz = USUAL_PITCH_HZ * 2 ** _stretched(pitch[:, None].clamp(-1.5, 1.5), length)[:, 0].double()
    periods = (hz / RATE_HZ).cumsum(0).floor()
    pulses = _spectrum((periods.diff(prepend=periods[:1]) * (RATE_HZ / hz).sqrt()).float())
    noise = _spectrum(torch.from_numpy(rng_for("vocoder").standard_normal(length, np.float32)))
    voiced = _stretched((2 * voicing[:, None]).sigmoid(), len(noise)) * _PULSED
    mel = 10 ** (_stretched(levels.clamp(0, 1.2 * TOP), len(noise)) * (RANGE_DB / TOP / 10) - RANGE_DB / 10)
    envelope = torch.from_numpy(spectra.bin_power(Spectrogram(mel.numpy(), RATE_HZ / _HOP))).sqrt()
    made = envelope * (voiced.sqrt() * pulses + (1 - voiced).sqrt() * noise)
    if low_band:
        known = _spectrum(torch.from_numpy(spectra.pad(at_rate(mixed_down(low_band)), 0, length)[:length]))
        kept = _PASSBAND * low_band.rate_hz > _HZ
        made = torch.where(
            kept, known * (made[:, kept].norm() / known[:, kept].norm().clamp(min=1e-20)), made
        )
    return torch.istft(made.T, spectra.FFT, _HOP, _WINDOW, torch.hann_window(_WINDOW), length=length).numpy()


def _stretched(frames: Tensor, count: int) -> Tensor:
    positions = np.arange(count) * len(frames) / count
    sides, share = map(torch.from_numpy, spectra.neighbours(positions, len(frames) - 1))
    return frames[sides[0]].lerp(frames[sides[1]], share[:, None])


def _spectrum(samples: Tensor) -> Tensor:
    window = torch.hann_window(_WINDOW)
    return torch.stft(samples, spectra.FFT, _HOP, _WINDOW, window, pad_mode="constant", return_complex=True).T
