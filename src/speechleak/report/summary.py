"""An audit's answer as plain values, for programs."""

from typing import Any

from speechleak.auditing.results.audit import VERDICT_COLUMNS, Audit


def summary_of(audit: Audit) -> dict[str, Any]:
    over_limit = None if audit.max_leak is None else audit.over_limit
    return {
        "verdicts": [
            {name: getattr(verdict, name) for name in VERDICT_COLUMNS}
            | {"label": audit.name_of(verdict.obfuscation)}
            for verdict in audit.verdicts_on_methods
        ],
        "max_leak": audit.max_leak,
        "passed": None if over_limit is None else not over_limit,
        "over_limit": over_limit,
        "mildest": {spec: found and found[0] for spec, found in audit.confirmed.items()},
        "recommendation": audit.recommendation,
        "notes": audit.remarks,
        "results": audit.results,
        "folder": audit.folder and str(audit.folder),
    }
