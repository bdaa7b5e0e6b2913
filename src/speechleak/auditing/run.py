"""An audit from beginning to end."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from speechleak.auditing.examples import write_examples
from speechleak.auditing.planning.plan import Plan, versions
from speechleak.auditing.planning.utility import utility_jobs
from speechleak.auditing.results.audit import Audit
from speechleak.auditing.results.fused_runs import NOTHING_TO_FUSE, fused_runs
from speechleak.auditing.results.store import claimed, write_results, write_study
from speechleak.auditing.running.execution import Progress, execute
from speechleak.auditing.study import Study


@contextmanager
def run_audit(study: Study, progress: Progress) -> Iterator[Audit]:
    """Yields the results, while no other audit can write to their folder."""
    progress(0, "Checking the recordings")
    plan = Plan(study.anchored(Path.cwd()))
    measures = utility_jobs(plan)
    settings = plan.study.settings()
    resolved, folder = settings | {"versions": versions()}, study.out
    with claimed(folder, settings) if folder else nullcontext():
        if folder and not (folder / "audit.json").exists():
            write_study(folder, resolved, plan.notes)
        outcomes = execute([*plan.jobs, *measures], study, progress)
        progress(1, "Scoring")
        runs, notes = {cell: run.filled(outcomes) for cell, run in plan.runs.items()}, plan.notes
        if _fuses(plan.study):
            runs |= (fused := fused_runs({cell: run.by_fold(outcomes) for cell, run in plan.runs.items()}))
            notes += [NOTHING_TO_FUSE] * (_fuses(study) and not fused)
        audit = Audit(
            runs,
            [resolved | {"devices": sorted({outcome["device"] for outcome in outcomes.values()})}],
            notes,
            plan.attributes,
            [job.result(outcomes) for job in measures],
            list(write_examples(plan, folder)) if folder else [],
            folder,
        )
        if folder:
            write_study(folder, resolved, plan.notes)
            write_results(audit, folder)
        yield audit


def _fuses(study: Study) -> bool:
    return any(entry.spec.kind.fuses for entry in study.attacker or ())
