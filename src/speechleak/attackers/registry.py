"""Attackers by name. What is known here needs no PyTorch, so a study is planned and checked at once."""

import importlib
from dataclasses import asdict, dataclass, replace
from typing import ClassVar, Literal, get_args

from speechleak.attackers import effort as efforts
from speechleak.attackers.asr.models import hub
from speechleak.attackers.interface import Attacker, Briefing, Effort, Knowledge
from speechleak.attackers.restoring import behind
from speechleak.base import specs
from speechleak.base.errors import SpeechleakError, unknown
from speechleak.base.plugins import Plugin
from speechleak.base.seeds import fingerprint
from speechleak.base.storage import file_stamp, visible_files
from speechleak.learning.enhancement.restorer import Enhance
from speechleak.metrics.languages import is_english
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.restorers.interface import NamedRestorer
from speechleak.restorers.resynthesis import Resynthesis
from speechleak.restorers.unshred.restorer import Unshred

_WORDS_AN_HOUR = 4500
_INGREDIENTS = ("pretraining", "synthesis", "conversion")


@dataclass(frozen=True, kw_only=True)
class Kind:
    """An attacker's options as fields, and its traits as class variables."""

    name: ClassVar[str]
    implementation: ClassVar[str]
    """`module.Class` within this package."""
    explanation: ClassVar[str]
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
    brings_speech: ClassVar[bool] = False
    """It learns from synthetic voices and extra speech too."""
    fuses: ClassVar[bool] = False
    """It runs no model, but combines the others' guesses."""
    uses_all_cores: ClassVar[bool] = False
    runs_code: ClassVar[bool] = False

    @property
    def custom(self) -> bool:
        """Its training was altered by hand, so it may be weaker than the effort says."""
        return False

    @property
    def knows_speakers(self) -> bool:
        """It starts from the weights that ship, which have heard some real speakers."""
        return False

    def in_language(self, language: str) -> Kind:
        return self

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
    explanation = "A small classifier of each word's average spectrum."
    needs_boundaries = True


@dataclass(frozen=True, kw_only=True)
class SteppedKind(Kind):
    steps: int = 0

    def __post_init__(self) -> None:
        if self.steps < 0:
            raise SpeechleakError("Steps cannot be negative.")

    @property
    def custom(self) -> bool:
        return bool(self.steps)


@dataclass(frozen=True, kw_only=True)
class ConvNetKind(SteppedKind):
    without: str = ""
    """Ingredients to leave out, joined by `+`, to measure what they add."""

    name = "convnet"
    implementation = "convnet.attacker.ConvNet"
    explanation = "A neural network that knows speech, and learns the words through the obfuscation."
    has_front_end = True
    fits_training_speech = True
    brings_speech = True

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in set(filter(None, self.without.split("+"))) - set(_INGREDIENTS):
            raise unknown("ingredient", name, _INGREDIENTS)

    @property
    def custom(self) -> bool:
        return bool(self.steps or self.without)

    @property
    def knows_speakers(self) -> bool:
        return "pretraining" not in self.without

    def seconds(self, effort: Effort, train_hours: float, attacked_hours: float, nearly_clean: bool) -> float:
        return 0.1 * (self.steps or efforts.convnet_steps(effort, round(train_hours * _WORDS_AN_HOUR)))


@dataclass(frozen=True, kw_only=True)
class AsrKind(Kind):
    model: str = hub.DEFAULT_MODEL
    decode: Literal["auto", "open", "vocabulary"] = "auto"

    name = "asr"
    implementation = "asr.pretrained.Asr"
    explanation = "A public speech recogniser."
    learns = False
    reads_sentences = True
    reads_any_frames = False
    uses_all_cores = True

    @property
    def models(self) -> list[str]:
        return [self.model]

    def in_language(self, language: str) -> Kind:
        multilingual = self.model == hub.DEFAULT_MODEL and not is_english(language)
        return replace(self, model=hub.MULTILINGUAL_MODEL) if multilingual else self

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
    explanation = "A public speech recogniser, trained further on obfuscated speech."
    learns = True
    reads_any_frames = True
    has_front_end = True
    brings_speech = True

    def seconds(self, effort: Effort, train_hours: float, attacked_hours: float, nearly_clean: bool) -> float:
        steps_a_pass = round(train_hours * 3600 / efforts.TUNING_SECONDS_A_STEP)
        return (
            3.6 * (self.steps or efforts.tuning_steps(effort, steps_a_pass, nearly_clean))
            + 90 * attacked_hours
        )


@dataclass(frozen=True, kw_only=True)
class FusedKind(Kind):
    name = "fused"
    explanation = "The other attackers' guesses, combined."
    fuses = True


@dataclass(frozen=True, kw_only=True)
class UsersKind(Kind):
    plugin: Plugin

    name = "your own"
    explanation = "A custom attacker."
    runs_code = True
    brings_speech = True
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


KINDS: dict[str, type[Kind]] = {
    kind.name: kind for kind in (MfccDnnKind, ConvNetKind, AsrKind, TunedAsrKind, FusedKind)
}
RESTORERS: dict[str, type[NamedRestorer]] = {kind.name: kind for kind in (Unshred, Resynthesis, Enhance)}


@dataclass(frozen=True)
class AttackerSpec:
    kind: Kind
    restorer: type[NamedRestorer] | None = None

    @classmethod
    def parse(cls, spec: str) -> AttackerSpec:
        """Runs no user's code."""
        prefix, plus, rest = spec.partition("+")
        restorer = RESTORERS.get(prefix.strip().lower()) if plus else None
        own = rest if restorer else spec
        name, items = specs.split(own)
        try:
            if restorer and name.lower() == FusedKind.name:
                raise SpeechleakError("Put the restorer before the attackers that are fused.")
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
    def knows_speakers(self) -> bool:
        return self.kind.knows_speakers or self.restorer is Enhance

    @property
    def prefix(self) -> str:
        return f"{self.restorer.name}+" if self.restorer else ""

    def describe(self, *, full: bool = False) -> str:
        return self.prefix + self.kind.describe(full=full)

    def explain(self) -> str:
        return self.kind.explanation + (f" It first {self.restorer.explanation}." if self.restorer else "")

    def restorer_against(self, obfuscation: Obfuscation) -> NamedRestorer | str | None:
        """Its restorer, or why that does not suit. Clean audio needs none."""
        return self.restorer.against(obfuscation) if self.restorer and obfuscation.methods else None

    def build(self, briefing: Briefing) -> Attacker:
        restorer = self.restorer_against(briefing.channel.obfuscation)
        if isinstance(restorer, str):
            raise SpeechleakError(f"{self} cannot be run {restorer}.")
        return behind(restorer, briefing, self.kind.build) if restorer else self.kind.build(briefing)
