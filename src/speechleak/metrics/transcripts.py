"""Scores for anyone's transcripts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from speechleak.base.errors import SpeechleakError, some
from speechleak.base.storage import read_text
from speechleak.base.tables import read_table
from speechleak.metrics.alignment import Aligner, lengths
from speechleak.metrics.figures import by_speaker, rate
from speechleak.metrics.intervals import Estimate
from speechleak.metrics.vocabulary import Vocabulary

Texts = Mapping[str, str] | Sequence[str] | str


@dataclass(frozen=True)
class Scores:
    """In percent. The DRERs are None where the references hold no sensitive word."""

    wer: Estimate
    drer: Estimate | None
    drer_fuzzy: Estimate | None

    def as_dict(self) -> dict[str, dict[str, float | None]]:
        return {
            name: {key: getattr(estimate, key, None) for key in ("value", "ci_low", "ci_high")}
            for name, estimate in vars(self).items()
        }

    def __str__(self) -> str:
        names = {"WER": self.wer, "DRER": self.drer, "fuzzy DRER": self.drer_fuzzy}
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
) -> Scores:
    """WER, DRER and fuzzy DRER of transcripts, given as lists or as mappings from id to text.

    With `speakers`, DRER is the mean over them and intervals resample them. Without, DRER pools all
    digits and intervals resample transcripts.
    """
    spoken = _by_id(references)
    vocabulary = Vocabulary.of(words, fuzzy_exceptions)
    aligner = Aligner(vocabulary)
    said = [vocabulary.normalise(text) for text in _in_order_of(spoken, spoken, "reference")]
    heard = [vocabulary.normalise(text) for text in _in_order_of(spoken, hypotheses, "hypothesis")]
    if not any(said):
        raise SpeechleakError("The references hold no words.")
    truths, guesses = list(map(aligner.encode, said)), list(map(aligner.encode, heard))
    edits, missed = aligner.errors(truths, guesses)
    sensitive = np.array([len(vocabulary.sensitive(words)) for words in said])
    names = None if speakers is None else _in_order_of(spoken, speakers, "speaker")

    def estimate(metric: str, *columns: np.typing.NDArray[np.int64]) -> Estimate:
        rows = np.stack(columns, axis=1) if names is None else by_speaker(names, *columns)
        return rate(metric, rows, pooled=names is None)

    wer = estimate("wer", edits, lengths(truths))
    if not sensitive.any():
        return Scores(wer, None, None)
    fuzzy = aligner.fuzzy_missed(truths, guesses, missed)
    return Scores(wer, estimate("drer", missed, sensitive), estimate("drer_fuzzy", fuzzy, sensitive))


def _by_id(texts: Texts) -> Mapping[str, str]:
    if isinstance(texts, Mapping):
        return texts
    return {str(number): text for number, text in enumerate([texts] if isinstance(texts, str) else texts, 1)}


def _in_order_of(references: Mapping[str, str], texts: Texts, kind: str) -> list[str]:
    given = _by_id(texts)
    if missing := [name for name in references if name not in given]:
        raise SpeechleakError(f"No {kind} for {some(missing)}. A missing one is never taken for silence.")
    if extra := [name for name in given if name not in references]:
        raise SpeechleakError(f"No reference for the {kind} of {some(extra)}.")
    if wrong := [name for name, text in given.items() if not isinstance(text, str)]:
        raise SpeechleakError(f"The {kind} of {some(wrong)} is not text.")
    return [given[name] for name in references]


def read_transcripts(path: Path) -> tuple[dict[str, str], dict[str, str] | None]:
    """Texts by id, and speakers by id if the file names them. It holds lines of `id words…`, or a table."""
    rows = read_table(path, ("id", "text"))
    if rows is None:
        if path.suffix.lower() == ".csv":
            raise SpeechleakError(f"{path} needs a header with the columns id and text.")
        rows = read_id_lines(path)
    texts: dict[str, str] = {}
    for line, row in rows.items():
        if not row["id"] or row["id"] in texts:
            problem = f"repeats the id '{row['id']}'" if row["id"] else "has no id"
            raise SpeechleakError(f"{path}, line {line} {problem}.")
        texts[row["id"]] = row["text"]
    speakers = {row["id"]: row["speaker"] for row in rows.values() if row.get("speaker")}
    return texts, speakers or None


def read_id_lines(path: Path) -> dict[int, dict[str, str]]:
    """Kaldi's and LibriSpeech's lines of `id text`, by line number."""
    lines = (line.split(maxsplit=1) for line in read_text(path).split("\n"))
    return {
        number: {"id": parts[0], "text": "".join(parts[1:]).strip()}
        for number, parts in enumerate(lines, 1)
        if parts
    }
