"""Recordings of any lengths as one tensor, so that their features are computed at once on any device."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from speechleak.audio import spectra
from speechleak.audio.releases import Array, Release

_SECONDS_AT_ONCE = 240


@dataclass(frozen=True, eq=False)
class Batch:
    """No operation lets a row depend on the others, or on what lies beyond its length."""

    values: Tensor
    """Rows × time × …"""
    lengths: Array
    """On the host, so that nothing waits for the device to tell them."""

    @classmethod
    def of(cls, rows: Sequence[Array], device: str) -> Batch:
        lengths = np.array([len(row) for row in rows])
        values = np.zeros((len(rows), lengths.max(), *rows[0].shape[1:]), np.float32)
        for target, row in zip(values, rows, strict=True):
            target[: len(row)] = row
        return cls(torch.from_numpy(values).to(device), lengths)

    @classmethod
    def stacked(cls, rows: list[Tensor]) -> Batch:
        """Of rows that have one length."""
        return cls(torch.stack(rows), np.array(list(map(len, rows))))

    def tensor(self, array: Array) -> Tensor:
        """On the batch's device, with trailing axes added so that it applies to rows, or rows × time."""
        shape = array.shape + (1,) * (self.values.ndim - array.ndim)
        return torch.from_numpy(array.astype(np.float32).reshape(shape)).to(self.values.device)

    def holding(self, values: Tensor) -> Batch:
        return Batch(values, self.lengths)

    @cached_property
    def zeroed(self) -> Tensor:
        """The values, with zeros beyond each row's length."""
        return self.values * self.tensor(np.arange(self.values.shape[1]) < self.lengths[:, None])

    def rows(self) -> list[Tensor]:
        return [row[:length] for row, length in zip(self.values, self.lengths, strict=True)]

    def padded(self) -> tuple[Tensor, Tensor]:
        """A network's input, and the lengths.

        Even the longest row is followed by zeros, so its filters see what they would in any other batch.
        """
        longest = self.lengths.max()
        widths = [0, 0] * (self.values.ndim - 2) + [0, _round_size(longest + 3) - self.values.shape[1]]
        return functional.pad(self.zeroed, widths), torch.from_numpy(self.lengths).to(self.values.device)

    def power(self, size: int, hop: float, fft: int) -> Batch:
        """From samples: Hann windows centred on 0, hop, 2·hop, …, each row at a gain of its own."""
        lengths = np.ceil((self.lengths + 1) / hop).astype(int)
        starts = (np.arange(_round_size(lengths.max())) * hop).astype(int)
        # Squares of very quiet audio would vanish in float32.
        loud = self.values / self.values.abs().amax(dim=1, keepdim=True).clamp(min=1e-30)
        around = functional.pad(loud, (size // 2, starts[-1] + size - size // 2 - loud.shape[1]))
        frames = around.unfold(1, size, 1)[:, slice(None, None, int(hop)) if hop % 1 == 0 else starts]
        squares = torch.view_as_real(torch.fft.rfft(frames * _hann(size, loud.device), fft)).square_()
        return Batch(squares[..., 0] + squares[..., 1], lengths)

    def mel(self, bands: int) -> Batch:
        """From power in FFT bins."""
        return self.holding(self.values @ _mel_filters(bands, self.values.shape[-1], self.values.device))

    def levels(self, range_db: float) -> Batch:
        """From power: decibels above a floor that lies `range_db` below each row's, and layer's, peak."""
        peak = self.zeroed.amax(dim=(1, -1), keepdim=True).clamp(min=1e-30)
        return self.holding(spectra.above_floor(self.zeroed / peak, range_db, Tensor.log10_))

    def retimed(self, steps: Array, lengths: Array, first: Array | float = 0) -> Batch:
        """Each row interpolated at the frames `first`, `first + step`, …"""
        positions = np.arange(lengths.max()) * steps[:, None] + np.reshape(first, (-1, 1))
        within_row, share = spectra.neighbours(positions, self.lengths[:, None] - 1)
        sides = torch.from_numpy(within_row + np.arange(len(steps))[:, None] * self.values.shape[1])
        frames = self.values.flatten(0, 1).index_select(0, sides.flatten().to(self.values.device))
        before, after = frames.unflatten(0, sides.shape)
        return Batch(before.lerp(after, self.tensor(share)), lengths)


def in_batches[AnyRelease: Release](releases: Sequence[AnyRelease]) -> Iterator[list[AnyRelease]]:
    """Runs of one kind that, once padded, take little memory."""
    batch: list[AnyRelease] = []
    longest_s = 0.0
    for release in releases:
        longest_s = max(longest_s, release.seconds)
        if batch and (type(release) is not type(batch[0]) or len(batch) * longest_s > _SECONDS_AT_ONCE):
            yield batch
            batch, longest_s = [], release.seconds
        batch.append(release)
    if batch:
        yield batch


def _round_size(frames: int) -> int:
    """Few distinct shapes keep PyTorch's caches of kernels and transforms small."""
    return int(-(-frames // 8) * 8)


@cache
def _hann(size: int, device: torch.device) -> Tensor:
    return torch.hann_window(size, device=device)


@cache
def _mel_filters(bands: int, bins: int, device: torch.device) -> Tensor:
    return torch.from_numpy(spectra.mel_filters(bands, bins)).to(device)
