"""Files of transcripts: tables, Kaldi's lines of `id words…`, and sclite's `words… (id)`."""

import re
from collections.abc import Sequence
from pathlib import Path

from speechleak.base.errors import SpeechleakError
from speechleak.base.storage import read_text
from speechleak.base.tables import ID_NAMES, PATH_NAMES, SPEAKER_NAMES, TEXT_NAMES, Row, read_table

# One table may hold both sides.
REFERENCE_NAMES = ("reference", "ref", "truth", "ground_truth", *TEXT_NAMES)
HYPOTHESIS_NAMES = ("hypothesis", "hyp", "prediction", "pred", "pred_text", *TEXT_NAMES)

_TRN_LINE = re.compile(r"(.*?)\s*\(([^()\s]+)\)")
_WORD = re.compile(r"""["']?[^\W\d_]+(?:['’][^\W\d_]+)?[,.!?]*""")


def read_transcripts(
    path: Path, text_names: Sequence[str] = REFERENCE_NAMES
) -> tuple[dict[str, str], dict[str, str] | None]:
    """Texts by id, and speakers by id if the file names them."""
    names = {"id": (*ID_NAMES, *PATH_NAMES, "name"), "text": text_names, "speaker": SPEAKER_NAMES}
    rows = read_table(path, ("id", "text"), names)
    if rows is None:
        lines = _lines(path)
        first, known = next(iter(lines.values()), ""), {name for each in names.values() for name in each}
        is_table = first.count("\t") > 1 or (
            "\t" in first and not known.isdisjoint(first.lower().split("\t"))
        )
        if is_table or first.startswith("{") or path.suffix.lower() == ".csv":
            raise SpeechleakError(f"{path} needs a header with the columns id and text.")
        rows = _trn_rows(path, lines)
        if not rows and _lacks_ids(list(lines.values())):
            raise SpeechleakError(
                f"The lines of {path} begin with words, not ids. Begin each with an id such as utt1, or give "
                "a table with the header id,text."
            )
        rows = rows or _id_rows(lines)
    speakers = {row["id"]: row["speaker"] for row in rows.values() if row.get("speaker")}
    return _by_id(path, rows), speakers or None


def read_id_lines(path: Path) -> dict[str, str]:
    """Kaldi's and LibriSpeech's lines of `id text`."""
    return _by_id(path, _id_rows(_lines(path)))


def _lines(path: Path) -> dict[int, str]:
    return {
        number: line.strip() for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()
    }


def _id_rows(lines: dict[int, str]) -> dict[int, Row]:
    return {
        number: dict(zip(("id", "text"), [*line.split(maxsplit=1), ""], strict=False))
        for number, line in lines.items()
    }


def _trn_rows(path: Path, lines: dict[int, str]) -> dict[int, Row] | None:
    matches = {number: _TRN_LINE.fullmatch(line) for number, line in lines.items()}
    found = {number: {"id": match[2], "text": match[1]} for number, match in matches.items() if match}
    if path.suffix.lower() == ".trn" and (other := lines.keys() - found.keys()):
        raise SpeechleakError(f"{path}, line {min(other)} does not end with an id in brackets.")
    # Kaldi's lines may end with a remark such as (laughs), which is not every line's own.
    own_ids = len({row["id"] for row in found.values() if not _WORD.fullmatch(row["id"])}) == len(lines)
    return found if path.suffix.lower() == ".trn" or own_ids else None


def _lacks_ids(lines: list[str]) -> bool:
    """Whether the first column is words or spoken digits, which taking it for ids would drop."""
    firsts = [line.split()[0] for line in lines]
    if all(
        line[len(first) :].startswith("\t") or line == first
        for first, line in zip(firsts, lines, strict=True)
    ):
        return False
    if all(re.fullmatch(r"\d(?:\s+\d)+", line) for line in lines):
        return firsts != [
            str(number) for number in range(min(1, int(firsts[0])), len(lines) + min(1, int(firsts[0])))
        ]
    words = [first for first in firsts if _WORD.fullmatch(first)]
    return 2 * len(words) > len(firsts) and any(len(word) > 1 for word in words)


def _by_id(path: Path, rows: dict[int, Row]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for line, row in rows.items():
        if not row["id"] or row["id"] in texts:
            problem = f"repeats the id '{row['id']}'" if row["id"] else "has no id"
            raise SpeechleakError(f"{path}, line {line} {problem}.")
        texts[row["id"]] = row["text"]
    return texts
