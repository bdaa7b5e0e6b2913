"""Attackers by name. What is known here needs no PyTorch, so a study is planned and checked at once."""

import importlib
from dataclasses import asdict, dataclass
from typing import ClassVar, Literal, get_args

from speechleak.attackers import effort as efforts
from speechleak.attackers.asr.models import hub
from speechleak.attackers.interface import Attacker, Briefing, Effort, Knowledge
from speechleak.attackers.restoring import Restoring
from speechleak.base import specs
from speechleak.base.errors import SpeechleakError, unknown
from speechleak.base.plugins import Plugin
from speechleak.base.seeds import fingerprint
from speechleak.base.storage import file_stamp, visible_files
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.restorers.interface import NamedRestorer
from speechleak.restorers.registry import RESTORERS

_WORDS_AN_HOUR = 4500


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
    reads_any_frames: ClassVar[bool] = True
    """Beside audio and spectrograms, it takes frames of an unknown kind."""
    has_front_end: ClassVar[bool] = False
    """It has a `FrontEnd`, so it can be checked for blindness, and its failure can count."""
    fits_training_speech: ClassVar[bool] = False
    """It passes over its speech many times, so its leak there shows what more speech could give."""
    uses_all_cores: ClassVar[bool] = False
    runs_code: ClassVar[bool] = False

    @property
    def custom_steps(self) -> int:
        """Training steps that were set by hand; 0 leaves them to the effort."""
        return 0

    @property
    def models(self) -> list[str]:
        """The pretrained models that it needs."""
        return []

    def seconds(self, effort: Effort, train_hours: float, attacked_hours: float, nearly_clean: bool) -> float:
        """Roughly what its model takes on one core of a laptop."""
        return 0

    def describe(self, *, full: bool = False) -> str:
        return specs.describe(self.name, self, full=full)

    def fingerprint(self) -> str:
        """Of all that its training depends on. Fails if the attacker cannot be had."""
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
class SteppedKind(Kind):
    steps: int = 0

    def __post_init__(self) -> None:
        if self.steps < 0:
            raise SpeechleakError("Steps cannot be negative.")

    @property
    def custom_steps(self) -> int:
        return self.steps


@dataclass(frozen=True, kw_only=True)
class ConvNetKind(SteppedKind):
    name = "convnet"
    implementation = "convnet.attacker.ConvNet"
    has_front_end = True
    fits_training_speech = True

    def seconds(self, effort: Effort, train_hours: float, attacked_hours: float, nearly_clean: bool) -> float:
        return 0.035 * (self.steps or efforts.convnet_steps(effort, round(train_hours * _WORDS_AN_HOUR)))


@dataclass(frozen=True, kw_only=True)
class AsrKind(Kind):
    model: str = hub.DEFAULT_MODEL
    decode: Literal["auto", "open", "vocabulary"] = "auto"

    name = "asr"
    implementation = "asr.pretrained.Asr"
    learns = False
    reads_sentences = True
    reads_any_frames = False
    uses_all_cores = True

    @property
    def models(self) -> list[str]:
        return [self.model]

    def seconds(self, effort: Effort, train_hours: float, attacked_hours: float, nearly_clean: bool) -> float:
        return attacked_hours * (500 if self.decode == "open" else 90)

    def fingerprint(self) -> str:
        return fingerprint(
            self.name, [file_stamp(path) for path in visible_files(hub.model_folder(self.model))]
        )


@dataclass(frozen=True, kw_only=True)
class TunedAsrKind(SteppedKind, AsrKind):
    name = "asr-tuned"
    implementation = "asr.finetuned.TunedAsr"
    learns = True
    reads_any_frames = True
    has_front_end = True

    def seconds(self, effort: Effort, train_hours: float, attacked_hours: float, nearly_clean: bool) -> float:
        steps_a_pass = round(train_hours * 3600 / efforts.TUNING_SECONDS_A_STEP)
        return (
            3.6 * (self.steps or efforts.tuning_steps(effort, steps_a_pass, nearly_clean))
            + 90 * attacked_hours
        )


@dataclass(frozen=True, kw_only=True)
class UsersKind(Kind):
    plugin: Plugin

    name = "your own"
    runs_code = True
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
    restorer: type[NamedRestorer] | None = None

    @classmethod
    def parse(cls, spec: str) -> "AttackerSpec":
        """Runs no user's code."""
        prefix, plus, rest = spec.partition("+")
        restorer = RESTORERS.get(prefix.strip().lower()) if plus else None
        own = rest if restorer else spec
        name, items = specs.split(own)
        try:
            if name.lower() in KINDS:
                return cls(specs.build(KINDS[name.lower()], items), restorer)
            if plugin := Plugin.parse(own):
                return cls(UsersKind(plugin=plugin), restorer)
            raise unknown(
                "attacker", name, [*KINDS, *(f"{one}+{known}" for one in RESTORERS for known in KINDS)]
            )
        except SpeechleakError as error:
            raise SpeechleakError(f"Attacker '{spec}': {error}") from error

    def __str__(self) -> str:
        return self.describe()

    @property
    def prefix(self) -> str:
        return f"{self.restorer.name}+" if self.restorer else ""

    def describe(self, *, full: bool = False) -> str:
        return self.prefix + self.kind.describe(full=full)

    def restorer_against(self, obfuscation: Obfuscation) -> NamedRestorer | str | None:
        """Its restorer, or why that does not suit. Clean audio needs none."""
        return self.restorer.against(obfuscation) if self.restorer and obfuscation.methods else None

    def build(self, briefing: Briefing) -> Attacker:
        restorer = self.restorer_against(briefing.channel.obfuscation)
        if isinstance(restorer, str):
            raise SpeechleakError(f"{self} cannot be run {restorer}.")
        return Restoring(briefing, restorer, self.kind.build) if restorer else self.kind.build(briefing)
