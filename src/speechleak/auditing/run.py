"""An audit from beginning to end."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import date
from pathlib import Path
from typing import Any

from speechleak.auditing.examples import write_examples
from speechleak.auditing.planning.plan import Plan, versions
from speechleak.auditing.planning.utility import utility_jobs
from speechleak.auditing.results.audit import Audit
from speechleak.auditing.results.fused_runs import NOTHING_TO_FUSE, fused_runs
from speechleak.auditing.results.records import Cell, Run, Search
from speechleak.auditing.results.search import searched
from speechleak.auditing.results.store import claimed, write_results, write_study
from speechleak.auditing.running.execution import Progress, execute
from speechleak.auditing.running.release_jobs import release_jobs
from speechleak.auditing.study import Study, labels_in
from speechleak.base import sweeps
from speechleak.base.errors import SpeechleakError, some
from speechleak.obfuscations.pipeline import CLEAN, Obfuscation


@contextmanager
def run_audit(study: Study, progress: Progress) -> Iterator[Audit]:
    """Yields the results, while no other audit can write to their folder."""
    _check_labels(study)
    progress(0, "Checking the recordings")
    study, folder = study.anchored(Path.cwd()), study.out
    plan = Plan(study.replace(obfuscation=study.shown))
    measures = utility_jobs(plan)
    settings = plan.study.replace(obfuscation=study.obfuscation).settings()
    resolved = settings | {"versions": versions()}
    with claimed(folder, settings) if folder else nullcontext():
        if folder and not (folder / "audit.json").exists():
            write_study(folder, resolved, plan.notes)
        while True:
            outcomes = execute([*plan.jobs, *measures, *release_jobs(plan.jobs)], plan.study, progress)
            progress(1, "Scoring")
            runs = _runs(plan, outcomes)
            searches, more = _searches(study, runs)
            if set(more) <= set(plan.study.obfuscation):
                break
            plan = Plan(study.replace(obfuscation=[*plan.study.obfuscation, *more]))
            measures = utility_jobs(plan)
        unfused = _fuses(study) and not any(cell.spec.kind.fuses for cell in runs)
        devices = sorted({outcome["device"] for outcome in outcomes.values()})
        audit = Audit(
            runs,
            [resolved | {"devices": devices, "date": date.today().isoformat()}],
            plan.notes + [NOTHING_TO_FUSE] * unfused,
            plan.attributes,
            [job.result(outcomes) for job in measures],
            list(write_examples(plan, folder)) if folder else [],
            folder,
            searches,
        )
        if folder:
            write_study(folder, resolved, plan.notes)
            write_results(audit, folder)
        yield audit


def _runs(plan: Plan, outcomes: dict[str, Any]) -> dict[Cell, Run]:
    runs = {cell: run.filled(outcomes) for cell, run in plan.runs.items()}
    if _fuses(plan.study):
        runs |= fused_runs({cell: run.by_fold(outcomes) for cell, run in plan.runs.items()})
    return runs


def _searches(study: Study, runs: dict[Cell, Run]) -> tuple[list[Search], list[str]]:
    """One for each range, if there is a limit to search for; and the settings that they want tried."""
    ranges = filter(sweeps.is_range, study.obfuscation)
    found = [searched(spec, study.max_leak, runs) for spec in ranges] if study.max_leak else []
    return [search for search, _ in found], [setting for _, setting in found if setting]


def _fuses(study: Study) -> bool:
    return any(entry.spec.kind.fuses for entry in study.attacker or ())


def _check_labels(study: Study) -> None:
    searchable = (
        each for spec in filter(sweeps.is_range, study.obfuscation) for each in sweeps.grid_of(spec)
    )
    known = {CLEAN, *study.obfuscation, *(str(Obfuscation.parse(spec)) for spec in searchable)}
    if others := [spec for spec in labels_in(study.label or ()) if spec not in known]:
        raise SpeechleakError(
            f"A label names {some(others)}, which is not audited. Add it with --obfuscation."
        )
