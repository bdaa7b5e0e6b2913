"""Specs such as `resample:800+shred:100`, and what they do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from speechleak.audio.releases import (
    RATE_HZ,
    Features,
    Release,
    Spectrogram,
    Waveform,
    join,
    values,
    with_values,
)
from speechleak.base import specs
from speechleak.base.errors import SpeechleakError, unknown
from speechleak.base.plugins import Plugin
from speechleak.base.seeds import fingerprint
from speechleak.corpora.trials import Speech
from speechleak.obfuscations.bandstop import BandStop
from speechleak.obfuscations.cepstrum import Cepstrum
from speechleak.obfuscations.drop import Drop
from speechleak.obfuscations.folder import Folder
from speechleak.obfuscations.function import Function
from speechleak.obfuscations.lowpass import LowPass
from speechleak.obfuscations.mcadams import McAdams
from speechleak.obfuscations.melbands import MelBands
from speechleak.obfuscations.method import Context, Method
from speechleak.obfuscations.mute import Mute
from speechleak.obfuscations.program import Program
from speechleak.obfuscations.resample import Resample
from speechleak.obfuscations.reverse import Reverse
from speechleak.obfuscations.shred import Shred
from speechleak.obfuscations.smooth import Smooth
from speechleak.obfuscations.spectral import SpectralMethod
from speechleak.obfuscations.splice import Splice
from speechleak.obfuscations.thirdoctave import ThirdOctave

METHODS: dict[str, type[Method]] = {
    kind.name: kind
    for kind in (
        Smooth,
        Resample,
        Shred,
        MelBands,
        McAdams,
        Reverse,
        Drop,
        ThirdOctave,
        Mute,
        LowPass,
        BandStop,
        Cepstrum,
        Splice,
    )
}
CLEAN = "none"
_built_in: dict[str, Obfuscation] = {}  # By spec. Parsing takes longer than smoothing a short clip.


@dataclass(frozen=True)
class Obfuscation:
    """Methods applied one after another. With none, it is the clean control."""

    methods: tuple[Method, ...] = ()
    observed: Obfuscation | None = field(default=None, compare=False)
    """The built-in shuffle that a user's function, program or folder was seen to act like."""
    slow: bool = field(default=False, compare=False)
    """A user's function in it was seen to take as long as a program."""

    @classmethod
    def parse(cls, spec: str) -> Obfuscation:
        """Runs no user's code."""
        if known := _built_in.get(spec):
            return known
        try:
            methods = tuple(_parse(spec.strip()))
            for before, after in pairwise(methods):
                if not (before.gives_audio or _takes_spectrogram(before, after)):
                    raise SpeechleakError(
                        f"{after.name} cannot take the frames that {before.name} gives, so put that last."
                    )
            if any(isinstance(method, Folder) for method in methods[1:]):
                raise SpeechleakError(
                    "A folder stands for a recorder's whole output, so nothing can come before it."
                )
        except SpeechleakError as error:
            raise SpeechleakError(f"Obfuscation '{spec}': {error}") from error
        if cls(methods).is_built_in:  # The others depend on the working folder.
            _built_in[spec] = cls(methods)
        return cls(methods)

    def __str__(self) -> str:
        return self.describe()

    def describe(self, *, full: bool = False) -> str:
        return "+".join(method.describe(full=full) for method in self.methods) or CLEAN

    def explain(self) -> str:
        """One sentence for any reader."""
        steps = [method.explain() for method in self.methods] or ["leaves the sound as it is"]
        return f"It {'; then it '.join(steps)}."

    def fingerprint(self) -> str:
        return fingerprint([method.fingerprint() for method in self.methods])

    @property
    def shuffles(self) -> list[Method]:
        """The steps that rearrange pieces, and that only reassembly undoes."""
        return [
            each for each in (self.observed or self).methods if isinstance(each, Shred) or each.cuts_by_level
        ]

    @property
    def shuffle(self) -> Method | None:
        return next(reversed(self.shuffles), None)

    @property
    def shred(self) -> Shred | None:
        return next((method for method in reversed(self.shuffles) if isinstance(method, Shred)), None)

    @property
    def without_shuffle(self) -> Obfuscation:
        return Obfuscation(
            tuple(method for method in (self.observed or self).methods if method is not self.shuffle)
        )

    @property
    def without_muting(self) -> Obfuscation:
        """What happens to the speech that a detector misses."""
        return replace(self, methods=tuple(method for method in self.methods if not isinstance(method, Mute)))

    @property
    def is_built_in(self) -> bool:
        return all(method.name in METHODS for method in self.methods)

    @property
    def folder(self) -> Folder | None:
        return next((method for method in self.methods if isinstance(method, Folder)), None)

    @property
    def costly(self) -> bool:
        return self.slow or any(method.costly for method in self.methods)

    @property
    def keeps_time(self) -> bool:
        return all(method.keeps_time for method in self.methods)

    @property
    def needs_range(self) -> bool:
        return any(method.needs_range for method in self.methods)

    @property
    def runs_code(self) -> bool:
        return any(method.runs_code for method in self.methods)

    def stream(self, chunks: Iterator[Release], context: Context) -> Iterator[Release]:
        for method in self.methods:
            chunks = _not_empty(_applied(method, chunks, context), method)
        return chunks

    def release(self, speech: Speech, rng: np.random.Generator) -> Release:
        """The release of one trial."""
        context = Context(lambda: rng, speech.boundaries, speech.name)
        release = join(self.stream(iter([Waveform(speech.samples, RATE_HZ)]), context))
        if isinstance(release, Features) and release.frames.ndim > 2:  # Made of a step's several channels.
            return with_values(release, release.frames.mean(axis=1))
        return release


def _takes_spectrogram(before: Method, after: Method) -> bool:
    return (
        isinstance(before, SpectralMethod) and before.gives_spectrogram and isinstance(after, SpectralMethod)
    )


def _applied(method: Method, chunks: Iterator[Release], context: Context) -> Iterator[Release]:
    first = next(chunks)
    pieces: Iterator[Any] = chain([first], chunks)
    if isinstance(first, Waveform):
        yield from method.stream(pieces, context)
    elif isinstance(first, Spectrogram) and isinstance(method, SpectralMethod):
        yield from method.of_spectrogram(pieces, context)
    else:
        raise SpeechleakError(f"{method.describe()} needs audio, but the step before it gives frames.")


def _not_empty(pieces: Iterator[Release], method: Method) -> Iterator[Release]:
    empty = True
    for piece in pieces:
        if len(values(piece)):
            empty = False
            yield piece
    if empty:
        raise SpeechleakError(f"The audio is too short for {method.describe()}.")


def _parse(spec: str) -> Iterator[Method]:
    # A command or a path may hold any sign, so either takes the rest of the spec.
    if spec.startswith("folder:"):
        written = spec.removeprefix("folder:").strip()
        yield Folder(written, Path(written).expanduser().absolute())
        return
    first, *rest = re.split(r"\s*\+\s*(?=[^\W\d])", spec, maxsplit=1)
    name, items = specs.split(first)
    if name.lower() in METHODS:
        yield specs.build(METHODS[name.lower()], items)
    elif plugin := name != Program.name and Plugin.parse(first):
        yield Function(plugin)
    elif name == Program.name or "{in}" in spec or "{out}" in spec:
        yield Program.parse(spec)
        return
    elif name.lower() != CLEAN or items:
        raise unknown("method", name, [*METHODS, CLEAN, "run", "folder"])
    for remainder in rest:
        yield from _parse(remainder)
