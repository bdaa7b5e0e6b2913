"""What an audit finds, as plain data. Every figure is derived from this, without a model."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from speechleak.attackers.registry import AttackerSpec
from speechleak.base.seeds import fingerprint
from speechleak.learning.blindness.outcome import Visibility
from speechleak.metrics import information
from speechleak.metrics.counts import TrialCounts, count
from speechleak.metrics.detection import threshold
from speechleak.metrics.figures import LEAKS, figure, worst_tenth
from speechleak.metrics.intervals import Estimate
from speechleak.metrics.vocabulary import Vocabulary, Words
from speechleak.obfuscations.pipeline import CLEAN

METRICS = ("wer", "drer", "drer_fuzzy", "leak", "bag_leak", "string_top1", "string_top3", "string_top10")
STRINGS_FOUND, BITS, WORST_TENTH = "strings_found", "bits", "leak_worst_tenth"
FULL_EFFORT = ("standard", "thorough")
_FEWEST_VALIDATED = 20


class Cell(NamedTuple):
    """One attacker on one set of trials: the columns that name a row of results."""

    corpus: str
    train_corpus: str
    modality: str
    obfuscation: str
    attacker: str
    knowledge: str
    condition: str = ""

    @property
    def control(self) -> Cell:
        return self._replace(obfuscation=CLEAN)

    @property
    def spec(self) -> AttackerSpec:
        return AttackerSpec.parse(self.attacker)

    @property
    def who(self) -> str:
        """The attacker, with what sets it apart from itself in other rows."""
        details = [f"from {self.train_corpus}"] * (self.train_corpus not in ("", self.corpus))
        details += ["oracle"] * (self.knowledge == "oracle")
        return f"{self.attacker} ({', '.join(details)})" if details else self.attacker


class TrialResult(NamedTuple):
    trial: str
    speaker: str
    reference: str
    candidates: tuple[str, ...]
    unchanged: bool
    log_probabilities: tuple[float, ...] = ()
    """One a candidate, or none if the attacker gave plain strings."""
    silent: bool = False
    """Its release was silent or empty."""
    seconds: float = 0
    """Of its speech."""


def as_stored(log_probabilities: Iterable[float]) -> tuple[float, ...]:
    """To the six digits that tables keep, so that a stored audit equals this one."""
    return tuple(min(0.0, float(f"{score:.6g}")) for score in log_probabilities)


def half_of(speakers: Iterable[str]) -> list[str]:
    """A random half, which is the same each time."""
    return sorted(set(speakers), key=lambda speaker: fingerprint("half", speaker))[::2]


@dataclass(frozen=True)
class Run:
    cell: Cell
    guesses: tuple[TrialResult, ...]
    vocabulary: Vocabulary
    effort: str
    """`custom` where the attacker's steps were set by hand."""
    synthetic: bool = False
    invalid: str = ""
    """Why this row says nothing, if so."""
    remarks: tuple[str, ...] = ()
    non_targets: tuple[TrialResult, ...] = ()
    """Guesses on trials that hold no string. They set the threshold of `strings_found`."""
    validation: tuple[TrialResult, ...] = ()
    """Guesses on validation speakers. No figure counts them."""
    training: tuple[TrialResult, ...] = ()
    """Guesses on the speech that it learnt from, where a bound needs them."""
    training_speakers: int = 0
    """The real ones who say the rarest sensitive word."""
    visibility: Visibility | None = None
    """None if the attacker was not checked for blindness."""
    shuffled: bool = False
    """The obfuscation shuffles blocks."""
    untested: tuple[str, ...] = ()
    """Sentences on what this row says nothing about, such as some sensitive words."""
    _figures: dict[str, Estimate] = field(default_factory=dict, compare=False, repr=False, init=False)

    @cached_property
    def speakers(self) -> list[str]:
        return [guessed.speaker for guessed in self.guesses]

    @cached_property
    def words(self) -> tuple[list[Words], list[list[Words]]]:
        """References and candidates, normalised."""
        texts = {text for guessed in self.guesses for text in guessed.candidates}
        normalised = {text: self.vocabulary.normalise(text) for text in texts}
        references = [tuple(guessed.reference.split()) for guessed in self.guesses]
        return references, [[normalised[text] for text in guessed.candidates] for guessed in self.guesses]

    @cached_property
    def counts(self) -> TrialCounts:
        counts = count(*self.words, self.vocabulary)
        if self.non_targets:
            least = threshold(list(map(self._confidence, self.non_targets)), self.non_target_seconds)
            sure = np.array(list(map(self._confidence, self.guesses))) > least
            for table, share in ((counts.counted, sure), (counts.by_chance, sure), (counts.out_of, 1)):
                table[STRINGS_FOUND] = table["string_top1"] * share
        return counts

    def _confidence(self, guessed: TrialResult) -> float:
        """Without scores, the more sensitive words a guess has, the surer it is of a string."""
        if guessed.log_probabilities:
            return guessed.log_probabilities[0]
        return len(self.vocabulary.sensitive(self.vocabulary.normalise(guessed.candidates[0])))

    @property
    def non_target_seconds(self) -> float:
        return sum(guessed.seconds for guessed in self.non_targets)

    @property
    def metrics(self) -> tuple[str, ...]:
        has_bits = self.vocabulary.words and (self.has_own_validation or len(set(self.speakers)) > 1)
        optional = {STRINGS_FOUND: self.non_targets, BITS: has_bits, WORST_TENTH: self._worst_tenth}
        return (*METRICS, *(metric for metric, known in optional.items() if known))

    @cached_property
    def has_own_validation(self) -> bool:
        """Its validation speakers are enough, are of the tested corpus, and are tested in no fold."""
        speakers = {guessed.speaker for guessed in self.validation}
        return (
            len(self.validation) >= _FEWEST_VALIDATED
            and len(speakers) > 1
            and self.cell.train_corpus in ("", self.cell.corpus)
            and speakers.isdisjoint(self.speakers)
        )

    @property
    def secret_bits(self) -> float:
        return float(-self._prior.of_strings[: len(self.guesses)].mean() / np.log(2))

    def luck(self, tries: int) -> float:
        """In percent: how often so many guesses without listening hold the whole string."""
        return 100 * float(np.minimum(tries * np.exp(self._prior.of_strings[: len(self.guesses)]), 1).mean())

    @cached_property
    def _guessed(self) -> list[information.Guessed]:
        """The test trials, then any that calibrate them."""
        vocabulary = self.vocabulary
        sensitive = cache(lambda text: vocabulary.sensitive(vocabulary.normalise(text)))
        return [
            information.Guessed(
                each.speaker,
                vocabulary.sensitive(tuple(each.reference.split())),
                list(map(sensitive, each.candidates)),
                each.log_probabilities,
            )
            for each in self.guesses + self.validation * self.has_own_validation
        ]

    @cached_property
    def _prior(self) -> information.Prior:
        return information.prior_of(self._guessed, len(self.vocabulary.words or ()))

    def _bits(self) -> Estimate:
        """Without validation speakers of its own, each half of the speakers calibrates the other."""
        evidence = information.evidence_of(self._guessed, self._prior)
        if self.has_own_validation:
            groups = [np.arange(len(self._guessed)) < len(self.guesses)]
        else:
            groups = [half := np.isin(self.speakers, half_of(self.speakers)), ~half]
        bits = np.zeros(len(self._guessed))
        for tested in groups:
            bits[tested] = information.gains(evidence.of(tested), evidence.of(~tested))
        return information.mean_bits(bits[: len(self.guesses)], self.speakers, self.secret_bits)

    @cached_property
    def _worst_tenth(self) -> Estimate | None:
        return worst_tenth(self.counts, self.speakers)

    @property
    def worst_leak(self) -> Estimate:
        """In order or not, whichever is higher."""
        return max((self[metric] for metric in LEAKS), key=lambda estimate: estimate.value)

    @property
    def string_length(self) -> int:
        """The most sensitive words in any trial."""
        return int(self.counts.out_of["leak"].max())

    @property
    def unchanged_share(self) -> float:
        return 100 * float(np.mean([guessed.unchanged for guessed in self.guesses]))

    @property
    def silent_share(self) -> float:
        return 100 * float(np.mean([guessed.silent for guessed in self.guesses]))

    @cached_property
    def on_training_speech(self) -> Run:
        return replace(self, guesses=self.training)

    def __getitem__(self, metric: str) -> Estimate:
        if metric not in self._figures:
            special = self._bits() if metric == BITS else self._worst_tenth if metric == WORST_TENTH else None
            self._figures[metric] = special or figure(metric, self.counts, self.speakers)
        return self._figures[metric]


@dataclass(frozen=True)
class UtilityResult:
    """One measure of what a release is still good for."""

    obfuscation: str
    measure: str
    value: float
    ci_low: float | None
    ci_high: float | None
    data: str


@dataclass(frozen=True)
class Search:
    """The settings of a range that were tried, from the strictest to the mildest."""

    spec: str
    max_leak: float
    settings: list[str]
    holding: int
    """So many of them, from the first on, seemed to hold on the speakers who choose."""


@dataclass(frozen=True)
class Example:
    """One trial's audio, as names of files in the audit folder's `examples`."""

    corpus: str
    modality: str
    obfuscation: str
    condition: str
    trial: str
    files: dict[str, str]
