"""What every obfuscation method is."""

import copy
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import ClassVar

import numpy as np

from speechleak.audio.releases import (
    RATE_HZ,
    Array,
    Release,
    Spectrogram,
    Waveform,
    join,
    mixed_down,
    values,
    with_values,
)
from speechleak.base import specs
from speechleak.base.errors import SpeechleakError
from speechleak.corpora.trials import Boundaries

SHORTEST_MS = 1
LONGEST_MS = 60_000


@dataclass
class Context:
    """What a method may know beside the audio."""

    make_rng: Callable[[], np.random.Generator]
    boundaries: Boundaries | None = None
    name: str = ""
    must_change: bool = False
    """Set when someone relies on the output. An audit does not: it measures what a recorder would do."""

    @cached_property
    def rng(self) -> np.random.Generator:
        """Made on demand: most methods draw nothing, and seeding takes as long as filtering a short clip."""
        return self.make_rng()


class Method:
    """A frozen dataclass of settings with `apply`, or with `stream` if it can work in bounded memory."""

    name: ClassVar[str]
    gives_audio: ClassVar[bool] = True
    keeps_time: ClassVar[bool] = False
    """Every moment of the release stems from the same moment of the speech."""
    always_changes: ClassVar[bool] = False
    """Given `must_change`, it refuses by itself rather than pass audio on as it is."""
    costly: ClassVar[bool] = False
    """Much slower than a training step, so attackers reuse each release."""
    runs_code: ClassVar[bool] = False
    needs_range: ClassVar[bool] = False
    """It may clip audio beyond ±1, or round very quiet audio away."""
    passes_other_sound: ClassVar[bool] = False
    """It is meant to leave a recording without speech as it is."""
    keeps_all_frequencies: ClassVar[bool] = False
    """It only moves or silences samples, at any rate."""
    bands_named: ClassVar[tuple[str, ...]] = ()
    """Headings for its frames' values in a table."""

    @property
    def cuts_by_level(self) -> bool:
        """It rearranges pieces whose lengths follow from the sound."""
        return False

    def works_at(self, rate_hz: int) -> bool:
        """Whether it does at this rate what it does at 16 kHz, where it is audited."""
        return rate_hz == RATE_HZ or self.keeps_all_frequencies

    def apply(self, mono: Waveform, context: Context) -> Release:
        raise NotImplementedError

    def stream(self, chunks: Iterator[Waveform], context: Context) -> Iterator[Release]:
        """By default the whole recording at once, each channel with the same random draws."""
        whole = join(chunks)
        if whole.samples.ndim == 1:
            yield self.apply(whole, context)
            return
        same_draws = partial(copy.deepcopy, context.rng)
        releases = [
            mixed_down(self.apply(with_values(whole, channel.copy()), replace(context, make_rng=same_draws)))
            for channel in whole.samples.T
        ]
        if len({values(release).shape for release in releases}) > 1:
            raise SpeechleakError(f"{self.describe()} gave the channels different lengths.")
        yield with_values(releases[0], np.stack([values(release) for release in releases], axis=1))

    def as_spectrogram(self, release: Release) -> Spectrogram:
        """Its frames as power by frequency. A built-in method with frames of another kind says how."""
        assert isinstance(release, Spectrogram)
        return release

    def explain(self) -> str:
        """What it does, for any reader, in words that follow "It"."""
        raise NotImplementedError

    def describe(self, *, full: bool = False) -> str:
        return specs.describe(self.name, self, full=full)

    def fingerprint(self) -> str:
        """Changes whenever the method's output might."""
        return self.describe(full=True)


def check_milliseconds(value: float, shortest: float = SHORTEST_MS) -> None:
    if 0 < value < shortest:
        guess = f" Did you mean {value * 1000:g}?" if shortest <= value * 1000 <= LONGEST_MS else ""
        raise SpeechleakError(f"Lengths are in milliseconds, and {value:g} ms is under {shortest:g}.{guess}")
    if not 0 < value <= LONGEST_MS:
        raise SpeechleakError(f"{value:g} ms is outside the range of {shortest:g} to {LONGEST_MS} ms.")


def in_samples(milliseconds: float, rate_hz: int) -> int:
    return max(1, round(milliseconds * rate_hz / 1000))


def in_multiples(chunks: Iterable[Array], size: int) -> Iterator[Array]:
    """The same samples in pieces that are multiples of `size` long, but for the last."""
    waiting: list[Array] = []
    for chunk in chunks:
        if (count := sum(map(len, waiting))) >= size:
            ready = np.concatenate(waiting)
            yield ready[: count - count % size]
            waiting = [ready[count - count % size :]]
        waiting.append(chunk)
    yield np.concatenate(waiting) if len(waiting) > 1 else waiting[0]


def samples_of(chunks: Iterator[Waveform]) -> tuple[Waveform, Iterator[Array]]:
    """The first chunk, which tells the format, and the samples of all."""
    first = next(chunks)
    return first, map(attrgetter("samples"), itertools.chain([first], chunks))
