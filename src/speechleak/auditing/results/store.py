"""The audit folder."""

import json
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

import tomli_w
from filelock import FileLock, Timeout

from speechleak.auditing.results import breakdowns, comparisons
from speechleak.auditing.results.audit import RESULT_COLUMNS, VERDICT_COLUMNS, Audit
from speechleak.auditing.results.guess_tables import Guesses, read_guesses, write_guesses
from speechleak.auditing.results.records import Cell, Example, Run, Search, UtilityResult
from speechleak.auditing.study import PRESENTATION, STUDY_FORMAT, Study
from speechleak.base.errors import SpeechleakError
from speechleak.base.seeds import fingerprint
from speechleak.base.storage import read_text, replacing, write_text
from speechleak.base.tables import write_table
from speechleak.metrics.languages import ENGLISH
from speechleak.metrics.vocabulary import Vocabulary

FORMAT = 3
"""Of the record. Format 2 has no date and no searches. Format 1 also has only guesses on test speakers,
without log-probabilities, and no checks."""
_GUESS_FILES = {
    "guesses": "guesses.csv",
    "non_targets": "non_target_guesses.csv",
    "validation": "validation_guesses.csv",
    "training": "training_guesses.csv",
}
_RUN_FIELDS = (
    "effort",
    "synthetic",
    "invalid",
    "remarks",
    "training_speakers",
    "visibility",
    "shuffled",
    "untested",
)
_STAGES = {"original": "said", "reconstructed": "restored"}  # Up to format 2, examples had these names.
# A study may grow along these without contradicting what its folder holds.
_AXES = {
    "obfuscation",
    "attacker",
    "modality",
    "corpus",
    "train_corpus",
    "snr",
    "room",
    "distance",
    "ambient",
}
_EXTRAS = {"utility", "events", "activity_corpus", "activity_noise", "max_leak", "examples", "skip_bad"}


def default_folder(study: Study) -> Path:
    """The same study always gets the same folder, and another one never does."""
    measured = study.anchored(Path.cwd()).replace(**dict.fromkeys(PRESENTATION)).settings()
    return Path("audits", f"{Path(study.corpus[0]).stem}-{fingerprint(measured)[:6]}")


@contextmanager
def claimed(folder: Path, settings: dict[str, Any] | None) -> Iterator[None]:
    """Hold a folder that is empty, or has this study or a part of it. Merged audits have no settings."""
    if folder.exists() and not folder.is_dir():
        raise SpeechleakError(f"--out {folder} is a file, not a folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock", timeout=0).acquire()
    except Timeout:
        raise SpeechleakError(f"Another audit is writing to {folder} right now.") from None
    except OSError as error:
        raise SpeechleakError(f"Cannot write to {folder}: {error.strerror}.") from error
    with lock:
        if difference := _conflict(folder, settings):
            raise SpeechleakError(f"{folder} already holds {difference}. Choose another --out, or delete it.")
        yield


def _conflict(folder: Path, settings: dict[str, Any] | None) -> str | None:
    if not (folder / "study.toml").exists():
        ours = {"results.csv", "guesses.csv", "verdicts.csv", "audit.json", "report.html"}
        merged_before = settings is None and (folder / "audit.json").exists()
        taken = [path.name for path in folder.iterdir() if path.name in ours]
        return f"{taken[0]} from something else" if taken and not merged_before else None
    try:
        earlier = tomllib.loads(read_text(folder / "study.toml"))
    except tomllib.TOMLDecodeError:
        earlier = {}
    if settings is None or "versions" not in earlier:
        return "another study.toml"
    if not (folder / "audit.json").exists():  # That study never finished, so nothing here can be lost.
        return None
    for key in sorted((earlier.keys() | settings.keys()) - {"format", "versions", *PRESENTATION}):
        old, new = (None if side.get(key) == [] else side.get(key) for side in (earlier, settings))
        grown = key in _AXES and old and all(value in (new or ()) for value in old)
        if old != new and not grown and not (key in _EXTRAS and not old) and not (key == "max_leak" and new):
            return f"a different study, with {key} = {old}"
    return None


def write_study(folder: Path, study: dict[str, Any], notes: list[str]) -> None:
    comments = "".join(f"# {line}\n" for note in notes for line in note.splitlines() if line.isprintable())
    write_text(folder / "study.toml", comments + tomli_w.dumps({"format": STUDY_FORMAT, **study}))


def write_results(audit: Audit, folder: Path) -> None:
    """The guesses and `audit.json` are the record; the other files follow from them."""
    for field, name in _GUESS_FILES.items():
        write_guesses(folder / name, {cell: getattr(run, field) for cell, run in audit.runs.items()})
    runs = [
        {"cell": cell._asdict(), "vocabulary": asdict(run.vocabulary)}
        | {"trials": {field: len(getattr(run, field)) for field in _GUESS_FILES}}
        | {name: getattr(run, name) for name in _RUN_FIELDS}
        for cell, run in audit.runs.items()
    ]
    examples = [
        replace(e, files={kind: _copy_in(Path(path), folder) for kind, path in e.files.items()})
        for e in audit.examples
    ]
    record = {
        "format": FORMAT,
        "studies": audit.studies,
        "notes": audit.notes,
        "runs": runs,
        "attributes": audit.attributes,
        "utility": list(map(asdict, audit.utility)),
        "examples": list(map(asdict, examples)),
        "searches": list(map(asdict, audit.searches)),
    }
    write_text(folder / "audit.json", json.dumps(record))


def write_tables(audit: Audit, folder: Path) -> None:
    write_table(folder / "results.csv", RESULT_COLUMNS, audit.results)
    write_table(folder / "verdicts.csv", VERDICT_COLUMNS, map(vars, audit.verdicts))
    write_table(folder / "comparisons.csv", comparisons.COLUMNS, audit.comparisons)
    write_table(folder / "breakdowns.csv", breakdowns.COLUMNS, audit.breakdowns)
    if audit.utility:
        write_table(
            folder / "utility.csv", [field.name for field in fields(UtilityResult)], map(vars, audit.utility)
        )


def _copy_in(path: Path, folder: Path) -> str:
    if not (target := folder / "examples" / path.name).exists():
        with replacing(target) as draft:
            draft.write_bytes(path.read_bytes())
    return path.name


def read_audit(folder: Path | str) -> Audit:
    """Runs no model and no user's code."""
    folder = Path(folder)
    if not (folder / "audit.json").is_file():
        raise SpeechleakError(f"{folder} holds no finished audit: audit.json is missing.")
    try:
        record = json.loads(read_text(folder / "audit.json"))
        if record["format"] > FORMAT:
            raise SpeechleakError(f"{folder} was written by a later speechleak. Please upgrade.")
        if record["format"] == 1:
            record["runs"] = [run | {"trials": {"guesses": run["trials"]}} for run in record["runs"]]
        guesses_in = cache(read_guesses)
        runs = [_run(stored, folder, guesses_in) for stored in record["runs"]]
        examples = [
            # Only a file's name counts, so that a record cannot lead outside its folder.
            Example(
                **stored
                | {
                    "files": {
                        _STAGES.get(k, k): str(folder / "examples" / Path(name).name)
                        for k, name in stored["files"].items()
                    }
                }
            )
            for stored in record["examples"]
        ]
        utility = [UtilityResult(**stored) for stored in record["utility"]]
        return Audit(
            {run.cell: run for run in runs},
            record["studies"],
            record["notes"],
            record["attributes"],
            utility,
            examples,
            folder,
            [Search(**stored) for stored in record.get("searches", ())],
        )
    except (json.JSONDecodeError, KeyError, TypeError) as error:
        raise SpeechleakError(f"{folder / 'audit.json'} is damaged: {error!r}.") from error


def _run(stored: dict[str, Any], folder: Path, guesses_in: Callable[[Path], Guesses]) -> Run:
    cell, words = Cell(**stored["cell"]), stored["vocabulary"]["words"]
    guesses: dict[str, Any] = {}
    for field, count in stored["trials"].items():
        path = folder / _GUESS_FILES[field]
        guesses[field] = tuple(guesses_in(path).get(cell, ()))
        if len(guesses[field]) != count:
            raise SpeechleakError(
                f"{path} has {len(guesses[field])} of the {count} guesses of {cell.who} against "
                f"{cell.obfuscation}. Run the audit again; a missing guess is never counted as a miss."
            )
    given: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in stored.items()
        if name in _RUN_FIELDS
    }
    exceptions, language = (
        stored["vocabulary"]["fuzzy_exceptions"],
        stored["vocabulary"].get("language", ENGLISH),
    )
    vocabulary = Vocabulary(words and tuple(words), tuple(exceptions), language)
    return Run(cell, vocabulary=vocabulary, **guesses | given)
