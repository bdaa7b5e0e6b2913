"""Scores for anyone's transcripts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from speechleak.base.errors import SpeechleakError, some
from speechleak.base.tables import ID_NAMES, SPEAKER_NAMES, renamed
from speechleak.metrics.alignment import Aligner, lengths
from speechleak.metrics.counts import count
from speechleak.metrics.figures import by_speaker, rate
from speechleak.metrics.intervals import Estimate
from speechleak.metrics.languages import ENGLISH, language_code
from speechleak.metrics.speakers import check_spellings
from speechleak.metrics.transcript_files import HYPOTHESIS_NAMES, REFERENCE_NAMES
from speechleak.metrics.vocabulary import Vocabulary, Words

Texts = Mapping[str, str] | Sequence[str] | str

_SAMPLED, _LONGEST_SAMPLED = 2000, 200  # In words.


@dataclass(frozen=True)
class Scores:
    """In percent. The DRERs are None where the references hold no sensitive word."""

    wer: Estimate
    drer: Estimate | None
    drer_fuzzy: Estimate | None
    _compared: tuple[list[Words], list[Words], Vocabulary] = field(repr=False, compare=False)

    @cached_property
    def chance(self) -> float | None:
        """The DRER of the same transcripts against other sensitive words, on a sample of them."""
        said, heard, vocabulary = self._compared
        pairs = [pair for pair in zip(said, heard, strict=True) if vocabulary.sensitive(pair[0])]
        if not pairs:
            return None
        words = sum(min(len(spoken), _LONGEST_SAMPLED) for spoken, _ in pairs)
        references, guesses = zip(
            *(_opening(*pair, vocabulary) for pair in pairs[:: words // _SAMPLED + 1]), strict=True
        )
        counts = count(references, [[guess] for guess in guesses], vocabulary, _SAMPLED)
        return float(100 * counts.by_chance["drer"].sum() / counts.out_of["drer"].sum())

    def as_dict(self) -> dict[str, dict[str, float | None]]:
        return {
            name: {key: getattr(getattr(self, name), key, None) for key in ("value", "ci_low", "ci_high")}
            for name in ("wer", "drer", "drer_fuzzy")
        }

    def __str__(self) -> str:
        drer = self.drer and f"{self.drer}; by chance {self.chance:.0f}"
        names = {"WER": self.wer, "DRER": drer, "fuzzy DRER": self.drer_fuzzy}
        return "\n".join(
            f"{name:12}{found or 'no sensitive word in the references'}" for name, found in names.items()
        )

    def __getitem__(self, metric: str) -> dict[str, float | None]:
        return self.as_dict()[metric]


def score(
    references: Texts,
    hypotheses: Texts,
    *,
    speakers: Texts | None = None,
    words: Iterable[str] | str | None = None,
    fuzzy_exceptions: Iterable[str] | None = None,
    language: str = ENGLISH,
) -> Scores:
    """WER, DRER and fuzzy DRER of transcripts, given as lists, as mappings from id to text, or in pandas.

    With `speakers`, DRER is the mean over them and intervals resample them. Without, DRER pools all
    digits and intervals resample transcripts.
    """
    by_place = not all(hasattr(side, "items") for side in (references, hypotheses))
    spoken = _by_id(references, REFERENCE_NAMES, by_place=by_place)
    if speakers is None and not set(SPEAKER_NAMES).isdisjoint(map(str, getattr(references, "columns", ()))):
        speakers = references
    guessed = _by_id(hypotheses, HYPOTHESIS_NAMES, by_place=by_place)
    vocabulary = Vocabulary.of(words, fuzzy_exceptions, language_code(language))
    aligner = Aligner(vocabulary)
    said = [vocabulary.normalise(text) for text in _in_order_of(spoken, spoken, "reference")]
    heard = [vocabulary.normalise(text) for text in _in_order_of(spoken, guessed, "hypothesis")]
    if not any(said):
        raise SpeechleakError("The references hold no words.")
    truths, guesses = list(map(aligner.encode, said)), list(map(aligner.encode, heard))
    edits, missed = aligner.errors(truths, guesses)
    sensitive = np.array([len(vocabulary.sensitive(words)) for words in said])
    names = None
    if speakers is not None:
        named = _by_id(speakers, SPEAKER_NAMES, by_place=by_place)
        numbered = {key: str(name) for key, name in named.items() if isinstance(name, Integral)}
        names = _in_order_of(spoken, {**named, **numbered}, "speaker")
        check_spellings(names, "The reference")

    def estimate(metric: str, *columns: np.typing.NDArray[np.int64]) -> Estimate:
        rows = np.stack(columns, axis=1) if names is None else by_speaker(names, *columns)
        return rate(metric, rows, pooled=names is None)

    wer = estimate("wer", edits, lengths(truths))
    if not sensitive.any():
        return Scores(wer, None, None, (said, heard, vocabulary))
    fuzzy = aligner.fuzzy_missed(truths, guesses, missed)
    drers = estimate("drer", missed, sensitive), estimate("drer_fuzzy", fuzzy, sensitive)
    return Scores(wer, *drers, (said, heard, vocabulary))


def _opening(reference: Words, guess: Words, vocabulary: Vocabulary) -> tuple[Words, Words]:
    """Of a long pair, the same share of both, from the first sensitive word on."""
    if len(reference) <= _LONGEST_SAMPLED:
        return reference, guess
    start, scale = reference.index(vocabulary.sensitive(reference)[0]), len(guess) / len(reference)
    end = start + _LONGEST_SAMPLED
    return reference[start:end], guess[round(start * scale) : round(end * scale)]


def _by_id(texts: Texts, names: Sequence[str], *, by_place: bool) -> Mapping[str, str]:
    """A pandas object goes by its index, unless the other side is a list, which has only places."""
    if hasattr(texts, "columns"):
        texts = _column(texts, names)
    if isinstance(texts, Mapping) or (hasattr(texts, "items") and not by_place):
        items = list(texts.items())
        if len(found := dict(items)) < len(items):
            repeated = [str(name) for name, times in Counter(name for name, _ in items).items() if times > 1]
            raise SpeechleakError(f"The index repeats {some(repeated)}.")
        return found
    return {str(number): text for number, text in enumerate([texts] if isinstance(texts, str) else texts, 1)}


def _column(table: Any, names: Sequence[str]) -> Any:
    """A DataFrame's column of that meaning, indexed by its column of ids if it has one."""
    header = renamed([str(name).strip().lower() for name in table.columns], {"wanted": names, "id": ID_NAMES})
    if "wanted" not in header and len(header) > 1:
        raise SpeechleakError(
            f"The DataFrame needs a column '{names[0]}'; it has {some(list(map(str, table.columns)))}."
        )
    column = table.iloc[:, header.index("wanted") if len(header) > 1 else 0]
    return column.set_axis(table.iloc[:, header.index("id")]) if "id" in header else column


def _in_order_of(references: Mapping[str, str], given: Mapping[str, str], kind: str) -> list[str]:
    if missing := [name for name in references if name not in given]:
        raise SpeechleakError(f"No {kind} for {some(missing)}. A missing one is never taken for silence.")
    if extra := [name for name in given if name not in references]:
        raise SpeechleakError(f"No reference for the {kind} of {some(extra)}.")
    if wrong := [name for name, text in given.items() if not isinstance(text, str)]:
        raise SpeechleakError(f"The {kind} of {some(wrong)} is not text.")
    return [given[name] for name in references]
