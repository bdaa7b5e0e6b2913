"""Any release as features that a network can read: frames × layers × bands, 50 frames a second."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array, Features, Release, Spectrogram, Waveform
from speechleak.audio.resynthesis import at_rate
from speechleak.base.errors import SpeechleakError
from speechleak.corpora.trials import Speech
from speechleak.learning import equalisation
from speechleak.learning.batches import Batch
from speechleak.learning.views import View, views_for
from speechleak.obfuscations.channel import Channel

FRAME_RATE_HZ = 50
MEL_BANDS = 48
PROBES = 16
_RANGE_DB = 70
_LOW_RATE_HZ = 3000
# Short windows show onsets and bursts; long ones resolve the one or two harmonics that are left.
_OWN_RATE_WINDOWS_S = (0.02, 0.05, 0.12)
_OWN_RATE_BANDS = 32


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """Fitted to a few releases of the attacker's own speech, so it suits unknown methods too."""

    kind: tuple[object, ...]
    bands: int
    reads_plain_audio: bool = False
    """At 16 kHz. Other audio is read at its own rate."""
    equaliser: Array | None = None
    headroom_db: float = 0
    views: tuple[View, ...] = ()
    scaling: tuple[Array, Array] | None = None

    shape: tuple[int, int] = (0, 0)
    """A frame's layers and bands."""

    @classmethod
    def fit(
        cls, channel: Channel, speech: Sequence[Speech], rng: np.random.Generator, bands: int = MEL_BANDS
    ) -> "FrontEnd":
        releases = [channel.release(each, rng) for each in speech]
        front_end = cls.for_pairs([each.samples for each in speech], releases, bands)
        return replace(front_end, shape=front_end(releases[0]).shape[1:])

    @classmethod
    def for_pairs(
        cls, clean: Sequence[Array], releases: Sequence[Release], bands: int = MEL_BANDS
    ) -> "FrontEnd":
        plain = cls(_kind(releases[0]), bands)
        audio, features = plain._sorted(releases)
        if audio and audio[0].rate_hz > _LOW_RATE_HZ and not equalisation.lies_above_speech(audio):
            heard = list(map(at_rate, audio))
            gains = equalisation.equaliser(clean, heard)
            headroom_db = equalisation.headroom_db(
                clean, [equalisation.equalised(each, gains) for each in heard]
            )
            return replace(plain, reads_plain_audio=True, equaliser=gains, headroom_db=headroom_db)
        if audio or isinstance(features[0], Spectrogram):
            return plain
        viewing = replace(plain, views=views_for(np.concatenate([each.frames for each in features])))
        seen = np.concatenate(list(map(viewing._viewed, features)))
        spread = seen.std(axis=0)
        return replace(viewing, scaling=(seen.mean(axis=0), np.where(spread > 0, spread, 1)))

    @property
    def spectral(self) -> bool:
        """Neighbouring bands are neighbouring frequencies, and values are levels."""
        return not self.views

    @property
    def reads_audio(self) -> bool:
        return self.kind[0] == "audio"

    def __call__(self, release: Release) -> Array:
        return self.features([release], "cpu").rows()[0].numpy()

    def features(self, releases: Sequence[Release], device: str) -> Batch:
        audio, features = self._sorted(releases)
        if audio:
            return self._levels((self._mel if self.reads_plain_audio else self._at_own_rate)(audio, device))
        batch = (self._spectrograms if self.spectral else self._standardised)(features, device)
        steps = np.array([each.rate_hz / _merging(each.rate_hz) / FRAME_RATE_HZ for each in features])
        lengths = np.rint(batch.lengths / steps).astype(int).clip(1)
        return batch.retimed(steps, lengths, (steps - 1) / 2)

    def _sorted(self, releases: Sequence[Release]) -> tuple[list[Waveform], list[Features]]:
        """One of the two is empty."""
        if other := next((kind for kind in map(_kind, releases) if kind != self.kind), None):
            raise SpeechleakError(f"The releases are not all of one kind: {self.kind} and {other}.")
        audio = [release for release in releases if isinstance(release, Waveform)]
        return audio, [release for release in releases if isinstance(release, Features)]

    def _mel(self, releases: Sequence[Waveform], device: str) -> Batch:
        samples = Batch.of(
            [equalisation.equalised(at_rate(each), self.equaliser) for each in releases], device
        )
        mel = samples.power(spectra.FFT, RATE_HZ // FRAME_RATE_HZ, spectra.FFT).mel(self.bands)
        return mel.holding(mel.values[:, :, None])

    def _at_own_rate(self, releases: Sequence[Waveform], device: str) -> Batch:
        rate_hz = releases[0].rate_hz
        samples = Batch.of([at_rate(release, rate_hz) for release in releases], device)
        sizes = [max(4, round(seconds * rate_hz)) for seconds in _OWN_RATE_WINDOWS_S]
        bands = _OWN_RATE_BANDS * self.bands // MEL_BANDS
        # A transform of 2 × bands points would cut long windows short, so finer bins are summed instead.
        finer = -(-sizes[-1] // (2 * bands))
        powers = [samples.power(size, rate_hz / FRAME_RATE_HZ, 2 * bands * finer) for size in sizes]
        bins = torch.stack([power.values[..., :-1] for power in powers], dim=2)
        return powers[0].holding(bins.unflatten(-1, (bands, finer)).sum(dim=-1))

    def _spectrograms(self, releases: Sequence[Features], device: str) -> Batch:
        powers = [
            _grouped(_layers(release), release.rate_hz).mean(axis=1)
            for release in releases
            if isinstance(release, Spectrogram)
        ]
        return self._levels(Batch.of(powers, device).mel(self.bands))

    def _levels(self, powers: Batch) -> Batch:
        """From 0 at the floor, which padding matches, up to 3.5 at the speech's loudest point."""
        return powers.holding(powers.levels(_RANGE_DB + self.headroom_db).values.clamp(max=_RANGE_DB) / 20)

    def _viewed(self, release: Features) -> Array:
        groups = _grouped(release.frames, release.rate_hz)
        return np.hstack([view(groups) for view in self.views])

    def _standardised(self, releases: Sequence[Features], device: str) -> Batch:
        assert self.scaling
        seen = Batch.of([self._viewed(release)[:, None] for release in releases], device)
        mean, spread = (seen.tensor(part[None, None, None]) for part in self.scaling)
        return seen.holding(((seen.values - mean) / spread).clamp(-8, 8))


def _kind(release: Release) -> tuple[object, ...]:
    if isinstance(release, Waveform):
        return ("audio", release.rate_hz if release.rate_hz <= _LOW_RATE_HZ else "wideband")
    return (type(release).__name__, release.frames.shape[1])


def _layers(release: Spectrogram) -> Array:
    """Frames × layers × bins. A smoothed spectrogram is shown both unsmoothed and as it is."""
    return np.stack([spectra.fresh_power(release), *[spectra.bin_power(release)] * bool(release.memory)], 1)


def _merging(rate_hz: float) -> int:
    """How many frames become one, so that none is skipped."""
    return max(1, int(rate_hz / FRAME_RATE_HZ))


def _grouped(frames: Array, rate_hz: float) -> Array:
    count = _merging(rate_hz)
    return spectra.pad(frames, 0, -len(frames) % count).reshape(-1, count, *frames.shape[1:])
