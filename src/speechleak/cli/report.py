from pathlib import Path
from typing import Annotated

import typer


def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Audit folders.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Default: the folder itself, or audits/merged for several."),
    ] = None,
) -> None:
    """Rebuild an audit's tables and report, or merge several audits. No model is run."""
    from speechleak.api import merge_audits
    from speechleak.report.terminal import show_audit

    show_audit(merge_audits(folders, out or (folders[0] if len(folders) == 1 else Path("audits", "merged"))))
