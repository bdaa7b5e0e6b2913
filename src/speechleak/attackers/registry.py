"""Attackers by name. What is known here needs no PyTorch, so a study is planned and checked at once."""

import importlib
from dataclasses import asdict, dataclass
from typing import ClassVar, Literal, get_args

from speechleak.attackers.asr.models import hub
from speechleak.attackers.interface import Attacker, Briefing, Knowledge
from speechleak.attackers.restoring import Reassembling
from speechleak.base import specs
from speechleak.base.errors import SpeechleakError, unknown
from speechleak.base.plugins import Plugin
from speechleak.base.seeds import fingerprint
from speechleak.base.storage import file_stamp, visible_files

UNSHRED = "unshred+"


@dataclass(frozen=True, kw_only=True)
class Kind:
    """An attacker's options as fields, and its traits as class variables."""

    name: ClassVar[str]
    implementation: ClassVar[str]
    """`module.Class` within this package."""
    learns: ClassVar[bool] = True
    reads_sentences: ClassVar[bool] = False
    """It can learn from, and transcribe, words outside any list."""
    needs_boundaries: ClassVar[bool] = False
    uses_all_cores: ClassVar[bool] = False

    def describe(self, *, full: bool = False) -> str:
        return specs.describe(self.name, self, full=full)

    def fingerprint(self) -> str:
        """Of what shapes its training. Fails if the attacker cannot be had."""
        return self.describe(full=True)

    def knowledge(self) -> Knowledge:
        return "informed" if self.learns else "ignorant"

    def build(self, briefing: Briefing) -> Attacker:
        module, _, name = self.implementation.rpartition(".")
        return getattr(importlib.import_module(f"{__package__}.{module}"), name)(briefing, **asdict(self))


@dataclass(frozen=True, kw_only=True)
class MfccDnnKind(Kind):
    name = "mfcc-dnn"
    implementation = "mfcc_dnn.MfccDnn"
    needs_boundaries = True


@dataclass(frozen=True, kw_only=True)
class ConvNetKind(Kind):
    steps: int = 0
    """0 leaves them to the effort."""

    name = "convnet"
    implementation = "convnet.attacker.ConvNet"


@dataclass(frozen=True, kw_only=True)
class AsrKind(Kind):
    model: str = hub.DEFAULT_MODEL
    decode: Literal["auto", "open", "vocabulary"] = "auto"

    name = "asr"
    implementation = "asr.pretrained.Asr"
    learns = False
    reads_sentences = True
    uses_all_cores = True

    def fingerprint(self) -> str:
        return fingerprint(
            self.name, [file_stamp(path) for path in visible_files(hub.model_folder(self.model))]
        )


@dataclass(frozen=True, kw_only=True)
class TunedAsrKind(AsrKind):
    steps: int = 0

    name = "asr-tuned"
    implementation = "asr.finetuned.TunedAsr"
    learns = True


@dataclass(frozen=True, kw_only=True)
class UsersKind(Kind):
    plugin: Plugin

    name = "your own"
    reads_sentences = True

    def describe(self, *, full: bool = False) -> str:
        return str(self.plugin)

    def fingerprint(self) -> str:
        return self.plugin.fingerprint()

    def knowledge(self) -> Knowledge:
        declared = getattr(self.plugin.load(), "knowledge", "informed")
        if declared not in get_args(Knowledge):
            raise unknown(f"knowledge of {self.plugin}", str(declared), get_args(Knowledge))
        return declared  # type: ignore[return-value]

    def build(self, briefing: Briefing) -> Attacker:
        return self.plugin.load()(briefing, **self.plugin.arguments)


KINDS: dict[str, type[Kind]] = {kind.name: kind for kind in (MfccDnnKind, ConvNetKind, AsrKind, TunedAsrKind)}


@dataclass(frozen=True)
class AttackerSpec:
    kind: Kind
    unshreds: bool = False

    @classmethod
    def parse(cls, spec: str) -> "AttackerSpec":
        """Runs no user's code."""
        prefix, plus, rest = spec.partition("+")
        unshreds = bool(plus) and prefix.strip().lower() + plus == UNSHRED
        own = rest if unshreds else spec
        name, items = specs.split(own)
        try:
            if name.lower() in KINDS:
                kind = specs.build(KINDS[name.lower()], items)
                if getattr(kind, "steps", 0) < 0:
                    raise SpeechleakError("Steps cannot be negative.")
                return cls(kind, unshreds)
            if plugin := Plugin.parse(own):
                return cls(UsersKind(plugin=plugin), unshreds)
            raise unknown("attacker", name, [*KINDS, *(UNSHRED + known for known in KINDS)])
        except SpeechleakError as error:
            raise SpeechleakError(f"Attacker '{spec}': {error}") from error

    def __str__(self) -> str:
        return self.describe()

    def describe(self, *, full: bool = False) -> str:
        return UNSHRED * self.unshreds + self.kind.describe(full=full)

    def build(self, briefing: Briefing) -> Attacker:
        return Reassembling(briefing, self.kind.build) if self.unshreds else self.kind.build(briefing)
