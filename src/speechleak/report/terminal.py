"""What the command prints."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import rich.table
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from speechleak.auditing.attack.run import Attack
from speechleak.auditing.planning.corpora import SKIPPED
from speechleak.auditing.planning.dry_run import DryRun
from speechleak.auditing.results.audit import Audit
from speechleak.auditing.running import execution
from speechleak.base.errors import counted, listing
from speechleak.corpora.corpus import SYNTHETIC_CAVEAT
from speechleak.report import tables
from speechleak.report.sentences import doubts_by_setting, of_a_hundred
from speechleak.report.table import Table

_STYLES = {"leaks": "bold red", "no leak found": "bold", "inconclusive": "bold yellow"}
_WIDTH_IN_FILES, _GUESSES_SHOWN = 130, 5


def _console() -> Console:
    # Users' names and paths are text, never markup.
    return Console(
        markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else _WIDTH_IN_FILES
    )


@contextmanager
def progress_bar() -> Iterator[execution.Progress]:
    """A bar on a terminal; in a log, a line whenever the work moves on."""
    console = Console(stderr=True)
    doing = TextColumn(
        "{task.description}", markup=False, table_column=rich.table.Column(no_wrap=True, ratio=1)
    )
    columns = (BarColumn(20), TaskProgressColumn(), TimeElapsedColumn(), doing)
    with Progress(
        *columns, console=console, transient=True, expand=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=1)

        def update(share: float, description: str) -> None:
            if not console.is_terminal and description != bar.tasks[0].description:
                print(f"{share:4.0%}  {description}", file=sys.stderr, flush=True)
            bar.update(task, completed=share, description=description)

        yield update


def _show(console: Console, table: Table) -> None:
    drawn = rich.table.Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for position, column in enumerate(table.columns):
        drawn.add_column(
            Text(column), justify="left" if position < table.labels else "right", overflow="fold"
        )
    previous = None
    for first, *rest in table.rows:
        cells = [first if first != previous else "", *rest]
        drawn.add_row(*(Text(cell, _STYLES.get(cell.partition(" (")[0], "")) for cell in cells))
        previous = first
    console.print(table.title, style="bold")
    console.print(drawn)
    console.print()


def show_audit(audit: Audit, *, gate: bool = False) -> None:
    console, verdicts = _console(), tables.verdict_table(audit)
    _show(console, verdicts)
    console.print(verdicts.note.removesuffix(SYNTHETIC_CAVEAT).rstrip(), end="\n\n", style="dim")
    if utility := tables.utility_table(audit):
        _show(console, utility)
    if audit.recommendation:
        console.print(audit.recommendation, end="\n\n", style="bold")
    doubts = doubts_by_setting(audit)
    notes = [note for note in audit.remarks if not any(map(note.endswith, doubts))]
    skipped = [note for note in notes if note.startswith(SKIPPED)]
    for line in [
        *(f"{settings}: " * bool(settings) + doubt for doubt, settings in doubts.items()),
        *(note for note in notes if not note.startswith(SKIPPED)),
        *[listing(skipped, "")] * bool(skipped),
    ]:
        console.print(line, soft_wrap=True)
    if audit.folder:
        console.print(f"\nReport: {audit.folder / 'report.html'}", soft_wrap=True)
    if gate:
        over = "; ".join(map(audit.name_of, audit.over_limit))
        outcome = f"failed. Not shown to leak under {audit.max_leak:g} %: {over}" if over else "passed"
        console.print(f"The gate {outcome}.", style="bold", soft_wrap=True)


def show_attack(attack: Attack) -> None:
    console = _console()
    rows = [
        [guess.text, f"{of_a_hundred(100 * guess.probability)} %"]
        for guess in attack.guesses[:_GUESSES_SHOWN]
    ]
    _show(console, Table("Likeliest strings", ["string", "probability"], rows))
    if attack.transcript is not None:
        console.print(f"Free transcript: {attack.transcript or '(nothing)'}")
    console.print(f"Wrote {' and '.join(map(str, attack.files))}", soft_wrap=True)
    console.print(
        "A wrong guess, or restored audio that you cannot understand, does not show that a method is "
        "private. An audit measures that.",
        style="dim",
    )


def show_dry_run(dry_run: DryRun) -> None:
    console = _console()
    rows = [[*job[:-1], _duration(job[-1])] for job in dry_run.jobs]
    _show(
        console,
        Table(
            counted(len(rows), "job"),
            ["corpus", "trained on", "attacker", "obfuscation", "modalities", "time"],
            rows,
            5,
        ),
    )
    for line in (*dry_run.notes, *(f"Download: {download}" for download in dry_run.downloads)):
        console.print(line, soft_wrap=True)
    console.print(
        f"Estimated time: about {_duration(dry_run.seconds)} with {dry_run.workers} at a time on this "
        f"machine's {execution.cores()} cores, less with a GPU or for jobs that are cached."
    )


def _duration(seconds: float) -> str:
    if seconds > 5400:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 60:.0f} min" if seconds > 90 else f"{seconds:.0f} s"
