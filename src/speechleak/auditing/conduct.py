"""An audit from beginning to end."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from speechleak.auditing.examples import keep_examples
from speechleak.auditing.execution import Progress, execute
from speechleak.auditing.findings import Audit
from speechleak.auditing.folder import claimed, write_findings, write_study
from speechleak.auditing.plan import Plan, versions
from speechleak.auditing.study import Study
from speechleak.auditing.utility_jobs import utility_jobs


@contextmanager
def conduct(study: Study, progress: Progress) -> Iterator[Audit]:
    """Yields the findings, while no other audit can write to their folder."""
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
        audit = Audit(
            {cell: run.filled(outcomes) for cell, run in plan.runs.items()},
            [resolved | {"devices": sorted({outcome["device"] for outcome in outcomes.values()})}],
            plan.notes,
            plan.attributes,
            [job.result(outcomes) for job in measures],
            list(keep_examples(plan, folder)) if folder else [],
            folder,
        )
        if folder:
            write_study(folder, resolved, plan.notes)
            write_findings(audit, folder)
        yield audit
