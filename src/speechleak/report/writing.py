"""Everything in an audit folder that follows from its record: tables, figures and the page."""

import io
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from speechleak.auditing.results.audit import Audit
from speechleak.auditing.results.store import write_tables
from speechleak.base.cache import code_fingerprint
from speechleak.base.seeds import fingerprint
from speechleak.base.storage import file_digest, replacing, visible_files, write_text
from speechleak.corpora.corpus import SYNTHETIC_CAVEAT, SYNTHETIC_NOTE
from speechleak.report import scope, sentences, tables
from speechleak.report.confusions import confusions
from speechleak.report.table import Table

_DPI = 170


def write_report(audit: Audit, folder: Path, *, unless_current: bool = False) -> None:
    stamp = folder / ".report"
    if unless_current and stamp.exists() and stamp.read_text(encoding="utf-8") == _state(folder):
        return
    write_tables(audit, folder)
    named = {
        "verdicts": [tables.verdict_table(audit)],
        "overview": [tables.overview(audit)],
        "read-speech": list(filter(None, [tables.read_speech_table(audit)])),
        "results": tables.results_tables(audit),
        "utility": list(filter(None, [tables.utility_table(audit)])),
        "comparisons": tables.comparison_tables(audit),
    }
    for name, group in named.items():
        if group:
            write_text(folder / "tables" / f"{name}.md", "\n".join(table.markdown() for table in group))
            write_text(folder / "tables" / f"{name}.tex", "\n".join(table.latex() for table in group))
    write_text(folder / "report.html", _page(audit, named, _write_figures(audit, folder / "figures")))
    write_text(stamp, _state(folder))


def _state(folder: Path) -> str:
    files = [(path.name, file_digest(path)) for path in visible_files(folder)]
    return fingerprint(files, code_fingerprint("metrics", "auditing", "report"))


def _write_figures(audit: Audit, folder: Path) -> dict[str, list[tuple[str, str]]]:
    """By kind: each figure's title, and its picture for the page."""
    import matplotlib  # Slow to import, and a repeated audit draws nothing.

    from speechleak.report import examples, figures

    pictures = defaultdict(list)
    with matplotlib.rc_context(figures.STYLE):
        for chart in figures.charts(audit):
            stem = re.sub(r"\W+", "-", f"{chart.kind} {chart.title}")[-120:]
            for kind, metadata in (("pdf", {"CreationDate": None}), ("png", {})):
                drawn = io.BytesIO()
                chart.figure.savefig(drawn, format=kind, dpi=_DPI, metadata=metadata)
                with replacing(folder / f"{stem}.{kind}") as draft:
                    draft.write_bytes(drawn.getvalue())
            pictures[chart.kind].append((chart.title, examples.data_url("image/png", drawn.getvalue())))
    return pictures


def _unbroken(value: object) -> object:
    """Keeps a percent sign with its number."""
    return value.replace(" %", "\u00a0%") if type(value) is str else value


def _joined(values: Iterable[str | None]) -> str:
    return ", ".join(dict.fromkeys(filter(None, values)))


def _page(audit: Audit, named: dict[str, list[Table]], pictures: dict[str, list[tuple[str, str]]]) -> str:
    import jinja2

    from speechleak.report import examples

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("speechleak.report"), autoescape=True, undefined=jinja2.StrictUndefined,
        finalize=_unbroken, trim_blocks=True, lstrip_blocks=True,
    )  # fmt: skip
    return environment.get_template("report.html").render(
        given={
            key: _joined(study.get(key) for study in audit.studies)
            for key in ("title", "author", "recorder", "date")
        },
        version=_joined(study.get("versions", {}).get("speechleak") for study in audit.studies),
        tested=scope.tested(audit),
        untested=scope.untested(audit),
        remedies={
            doubt: settings for doubt, settings in sentences.doubts_by_setting(audit).items() if ": " in doubt
        },
        settings=[
            shlex.quote(v.obfuscation) for v in audit.verdicts_on_methods if "folder:" not in v.obfuscation
        ],
        attackers=list(
            dict.fromkeys((cell.attacker, cell.knowledge, cell.spec.explain()) for cell in audit.runs)
        ),
        synthetic=SYNTHETIC_CAVEAT if SYNTHETIC_NOTE in audit.notes else "",
        answers=sentences.answers(audit),
        recommendation=audit.recommendation,
        tables=named,
        breakdowns=tables.breakdown_tables(audit),
        pictures=pictures,
        confusions=list(confusions(audit)),
        examples=[examples.shown(audit, example) for example in audit.examples],
        notes=[note for note in audit.remarks if note != SYNTHETIC_NOTE],
        studies=audit.studies,
    )
