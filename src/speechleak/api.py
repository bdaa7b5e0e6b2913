"""Audits, attacks and reports, from Python."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from speechleak.audio.releases import Features, Release, Waveform
from speechleak.auditing.attack.run import Attack, run_attack
from speechleak.auditing.results.audit import Audit, merge
from speechleak.auditing.results.store import claimed, read_audit, write_results
from speechleak.auditing.run import run_audit
from speechleak.auditing.running.execution import Progress
from speechleak.auditing.study import Study
from speechleak.metrics.languages import ENGLISH, language_code
from speechleak.metrics.vocabulary import Vocabulary
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.report.writing import write_report


def audit(
    study: Study | Path | str | None = None, *, progress: Progress | None = None, **settings: Any
) -> Audit:
    """Run a study, given as a `Study`, as a file, or as keywords, which also override the other two.

    The audit folder is written if `out` is set. `progress` takes the share done and what is going on.
    """
    given = Study.read(study) if isinstance(study, Path | str) else study or Study()
    with run_audit(given.replace(**settings), progress or (lambda share, doing: None)) as found:
        if found.folder:
            write_report(found, found.folder, unless_current=True)
    return found


def attack(
    spec: str,
    source: Path | str | Release,
    *,
    released: bool = False,
    length: int | None = None,
    words: Iterable[str] | str | None = None,
    language: str = ENGLISH,
    seed: int | None = None,
    out: Path | str | None = None,
    progress: Progress | None = None,
) -> Attack:
    """Obfuscate one recording, or take it as `released`, and guess the string of sensitive words in it.

    With `out`, the release and `restored.wav` are written to that folder.
    """
    return run_attack(
        Obfuscation.parse(spec),
        source if isinstance(source, Waveform | Features) else Path(source),
        Vocabulary.of(words, language=language_code(language)),
        released=released,
        length=length,
        seed=seed,
        out=None if out is None else Path(out),
        progress=progress or (lambda share, doing: None),
    )


def merge_audits(folders: Iterable[Path | str], out: Path | str | None = None) -> Audit:
    """Read audit folders as one, without running a model. With `out`, write tables and report there."""
    paths = [Path(folder) for folder in folders]
    found = merge([read_audit(path) for path in paths])
    if out is None:
        return found
    if len(paths) == 1 and Path(out).resolve() == paths[0].resolve():
        write_report(found, Path(out))
    else:
        with claimed(Path(out), None):
            write_results(found, Path(out))
            write_report(found, Path(out))
    return replace(found, folder=Path(out))
