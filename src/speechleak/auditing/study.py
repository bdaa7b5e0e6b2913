"""What to audit. A study file, the command's flags and `speechleak.Study` are this one model."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from speechleak.attackers.interface import Effort
from speechleak.attackers.registry import AttackerSpec
from speechleak.base import sweeps
from speechleak.base.errors import SpeechleakError, some, unknown
from speechleak.base.storage import read_text
from speechleak.corpora.conditions import LONGEST_REVERBERATION_S
from speechleak.corpora.sources import BUILT_IN, NO_CORPUS, pooled_sources, refuse_recording
from speechleak.corpora.trials import Searched, modality_name, parse_modality
from speechleak.metrics.languages import ENGLISH, language_code
from speechleak.obfuscations.pipeline import METHODS, Obfuscation

STUDY_FORMAT = 1
PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}
HOW_TO_RUN = {"out", "device", "jobs", "cluster"}
"""Settings that say where and how the work is done, not what is measured."""
PRESENTATION = {"title", "author", "recorder", "label"}
"""Settings that only the report shows."""

Device = Literal["auto", "cpu", "cuda", "mps"]

_PLURALS = {
    "corpora": "corpus",
    "train_corpora": "train_corpus",
    "obfuscations": "obfuscation",
    "attackers": "attacker",
    "modalities": "modality",
    "labels": "label",
}
_PATH_KEYS = (
    "corpus",
    "train_corpus",
    "extra_speech",
    "noise",
    "room",
    "events",
    "activity_corpus",
    "activity_noise",
)


def _text(value: object) -> object:
    return str(value) if isinstance(value, Path | int | float) and not isinstance(value, bool) else value


def _several(value: object) -> object:
    return value if value is None or isinstance(value, list | tuple | set) else [value]


def _label_texts(value: object) -> object:
    """A study file may give labels as a table."""
    return [f"{name}={spec}" for name, spec in value.items()] if isinstance(value, dict) else value


def _canonical_setting(spec: str, *, full: bool = False) -> str:
    """A range stays as it was typed, once its settings are seen to be valid."""
    settings = list(map(Obfuscation.parse, sweeps.settings_of(spec)))
    return spec if sweeps.is_range(spec) else settings[0].describe(full=full)


Text = Annotated[str, BeforeValidator(_text), Field(min_length=1)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_several)]
SomeTexts = Annotated[Texts, Field(min_length=1)]


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, allow_inf_nan=False)

    def __init__(self, **settings: Any) -> None:
        try:
            super().__init__(**_known_keys(settings, type(self)))
        except ValidationError as error:
            first = error.errors()[0]
            cause = first.get("ctx", {}).get("error")
            if first["type"] == "literal_error":
                cause = unknown(
                    str(first["loc"][0]), str(first["input"]), first["ctx"]["expected"].split("'")[1::2]
                )
            raise cause or SpeechleakError(
                f"{first['loc'][0]} = {first['input']!r}: {first['msg']}."
            ) from None


def _known_keys(settings: dict[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    known: dict[str, Any] = {}
    for written, value in settings.items():
        key = written.strip().lower().replace("-", "_")
        key = _PLURALS.get(key, key)
        if key not in model.model_fields:
            raise unknown("key", written, model.model_fields)
        if key in known:
            raise SpeechleakError(f"'{key}' is set twice.")
        known[key] = value
    return known


class AttackerEntry(_Settings):
    """An attacker with its own training corpora, or one that sits out some methods."""

    name: Text
    train_corpus: Texts = ()
    except_for: Texts = ()

    @field_validator("name")
    @classmethod
    def _canonical(cls, name: str) -> str:
        return str(AttackerSpec.parse(name))

    @field_validator("except_for")
    @classmethod
    def _methods(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in set(names) - set(METHODS):
            raise unknown("method", name, METHODS)
        return names

    @property
    def spec(self) -> AttackerSpec:
        return AttackerSpec.parse(self.name)


Entry = Annotated[
    AttackerEntry, BeforeValidator(lambda entry: {"name": entry} if isinstance(entry, str) else entry)
]


class Study(_Settings):
    """Each setting has the name of its flag. None leaves the choice to the corpus."""

    corpus: SomeTexts = (BUILT_IN,)
    train_corpus: Texts = ()
    extra_speech: Texts = ()
    cross_corpus: bool = False
    words: SomeTexts | None = None
    language: Annotated[Text, AfterValidator(language_code)] | None = None
    obfuscation: SomeTexts = ("smooth:250", "resample:800", "shred:200")
    attacker: Annotated[tuple[Entry, ...], BeforeValidator(_several), Field(min_length=1)] | None = None
    modality: SomeTexts | None = None
    effort: Effort | None = None
    seed: int = 0
    folds: Annotated[int, Field(ge=2)] | None = None
    channel: Annotated[int, Field(ge=1)] | None = None
    skip_bad: bool = False
    fuzzy_exceptions: Texts | None = None

    noise: Text | None = None
    snr: Annotated[tuple[float, ...], BeforeValidator(_several)] = ()
    room: Texts = ()
    distance: Annotated[tuple[Annotated[float, Field(ge=0.1, le=200)], ...], BeforeValidator(_several)] = ()
    ambient: Annotated[tuple[Annotated[float, Field(ge=0, le=90)], ...], BeforeValidator(_several)] = ()
    known_speakers: bool = False

    utility: bool = False
    events: Text | None = None
    activity_corpus: Text | None = None
    activity_noise: Text | None = None
    max_leak: Annotated[float, Field(gt=0, le=100)] | None = None
    examples: bool = False

    title: Text | None = None
    author: Text | None = None
    recorder: Text | None = None
    label: Annotated[Texts, BeforeValidator(_label_texts)] | None = None

    out: Path | None = None
    device: Device = "auto"
    jobs: Annotated[int, Field(ge=1)] | None = None
    cluster: Text | None = None

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)

    @field_validator("obfuscation")
    @classmethod
    def _obfuscations(cls, specs: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(_canonical_setting(each) for spec in specs for each in sweeps.expand_lists(spec))
        )

    @field_validator("modality")
    @classmethod
    def _modalities(cls, specs: tuple[str, ...] | None) -> tuple[str, ...] | None:
        listed = (each for spec in specs or () for each in sweeps.expand_lists(spec))
        settings = (each for spec in listed for each in sweeps.settings_of(spec))
        return specs and tuple(dict.fromkeys(modality_name(parse_modality(spec)) for spec in settings))

    @field_validator(
        "corpus", "train_corpus", "extra_speech", "attacker", "snr", "room", "distance", "ambient"
    )
    @classmethod
    def _once_each(cls, values: tuple[object, ...] | None) -> tuple[object, ...] | None:
        return values and tuple(dict.fromkeys(values))

    @field_validator("label")
    @classmethod
    def _labels(cls, labels: tuple[str, ...] | None) -> tuple[str, ...] | None:
        labels_in(labels or ())
        return labels

    @field_validator("effort", "device", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if NO_CORPUS in (*self.corpus, *self.extra_speech):
            raise SpeechleakError(
                f"Only --train-corpus can be '{NO_CORPUS}'. For a folder, write ./{NO_CORPUS}."
            )
        if self.distance or self.ambient:
            if self.snr:
                raise SpeechleakError("--distance and --ambient set the noise's level. Leave out --snr.")
            if None in map(reverberation_s, self.room):
                raise SpeechleakError(
                    "An impulse response has its own distance. With --distance or --ambient, give --room in "
                    "seconds."
                )
        elif bool(self.noise) != bool(self.snr):
            raise SpeechleakError(
                "--noise and --snr or --ambient go together, as in --noise FOLDER --snr 10."
            )
        if self.max_leak is not None and self.max_leak < 1:
            raise SpeechleakError(f"--max-leak is in percent. Did you mean {100 * self.max_leak:g}?")
        for room in self.room:
            if (seconds := reverberation_s(room)) is not None and not 0 <= seconds <= LONGEST_REVERBERATION_S:
                raise SpeechleakError(
                    f"--room {room}: a reverberation time is 0 to {LONGEST_REVERBERATION_S} seconds."
                )
        return self

    @property
    def spoken_language(self) -> str:
        return self.language or ENGLISH

    @property
    def searches(self) -> bool:
        return any(isinstance(parse_modality(spec), Searched) for spec in self.modality or ())

    @property
    def condition_axes(self) -> list[tuple[object, ...]]:
        """Those that are set. Every combination of their values is a condition."""
        return [axis for axis in (self.snr, self.room, self.distance, self.ambient) if axis]

    @property
    def wants_utility(self) -> bool:
        return bool(
            self.utility or self.events or self.activity_corpus or self.activity_noise or self.max_leak
        )

    @property
    def shown(self) -> list[str]:
        """Its obfuscations, with five settings in the place of each range."""
        return [
            str(Obfuscation.parse(each)) for spec in self.obfuscation for each in sweeps.settings_of(spec)
        ]

    @property
    def code(self) -> list[str]:
        """The specs that name Python code or a program."""
        own_attackers = [entry.name for entry in self.attacker or () if entry.spec.kind.runs_code]
        return [spec for spec in self.shown if Obfuscation.parse(spec).runs_code] + own_attackers

    def replace(self, **changes: Any) -> Study:
        return Study(**self.model_dump(exclude_unset=True) | _known_keys(changes, Study))

    @classmethod
    def preset(cls, name: str) -> Study:
        return cls.read(preset_file(name))

    @classmethod
    def read(cls, path: Path | str, *, allow_code: bool = False) -> Study:
        """From a TOML file. Paths in it start at its folder."""
        path = Path(path)
        refuse_recording(path)
        text = read_text(path)
        try:
            settings = tomllib.loads(text)
            if not settings:
                raise SpeechleakError("It is empty.")
            settings.pop("versions", None)
            if settings.pop("format", STUDY_FORMAT) != STUDY_FORMAT:
                raise SpeechleakError("Its format is that of a later speechleak. Please upgrade.")
            study = cls(**settings).anchored(path.parent)
        except tomllib.TOMLDecodeError as error:
            hint = " Put a Windows path in 'single quotes'." if "\\" in text else ""
            raise SpeechleakError(f"{path} is not valid TOML: {error}.{hint}") from error
        except SpeechleakError as error:
            raise SpeechleakError(f"{path}: {error}") from error
        # A cluster's answers are Python objects, so naming one is as good as naming code.
        if (code := study.code + ([study.cluster] if study.cluster else [])) and not allow_code:
            raise SpeechleakError(f"{path} would run code: {some(code)}. If you trust it, add --allow-code.")
        return study.replace(out=path.parent / study.out.expanduser()) if study.out else study

    def anchored(self, folder: Path) -> Study:
        """With absolute paths for whatever exists relative to the folder."""

        def anchor(source: str) -> str:
            parts = pooled_sources(source, folder)
            places = [folder / Path(part.replace("\\", "/")).expanduser() for part in parts]
            return "+".join(
                str(place.resolve()) if place.exists() and part not in (BUILT_IN, NO_CORPUS) else part
                for part, place in zip(parts, places, strict=True)
            )

        changes: dict[str, Any] = {
            key: anchor(value) if isinstance(value, str) else tuple(map(anchor, value))
            for key in _PATH_KEYS if (value := getattr(self, key))
        }  # fmt: skip
        if self.attacker:
            changes["attacker"] = [
                entry.model_dump() | {"train_corpus": tuple(map(anchor, entry.train_corpus))}
                for entry in self.attacker
            ]
        return self.replace(**changes)

    def settings(self) -> dict[str, Any]:
        """What is measured, as plain values with every option spelled out."""
        settings = self.model_dump(mode="json", exclude=HOW_TO_RUN, exclude_none=True)
        settings["obfuscation"] = [_canonical_setting(spec, full=True) for spec in self.obfuscation]
        if self.attacker:
            settings["attacker"] = [
                entry.model_dump(mode="json", exclude_defaults=True)
                | {"name": entry.spec.describe(full=True)}
                for entry in self.attacker
            ]
        return settings


def labels_in(labels: Iterable[str]) -> dict[str, str]:
    """By obfuscation: the name that `NAME=SPEC` gives it."""
    names: dict[str, str] = {}
    for label in labels:
        name, _, spec = map(str.strip, label.partition("="))
        try:
            if not (name and spec):
                raise SpeechleakError("It lacks a name or a spec.")
            setting = str(Obfuscation.parse(spec))
        except SpeechleakError as error:
            raise SpeechleakError(
                f"Give the label '{label}' as NAME=SPEC, as in Fast=thirdoctave:125. {error}"
            ) from error
        if names.setdefault(setting, name) != name or list(names.values()).count(name) > 1:
            raise SpeechleakError(
                f"The label '{label}' is at odds with another. Give each setting one name of its own."
            )
    return names


def preset_file(name: str) -> Path:
    if name not in PRESETS:
        raise unknown("preset", name, PRESETS)
    return PRESETS[name]


def reverberation_s(room: str) -> float | None:
    """None if the room is a folder."""
    try:
        return float(room.removesuffix("s"))
    except ValueError:
        return None
