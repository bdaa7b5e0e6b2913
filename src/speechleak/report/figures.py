"""An audit's figures. Series differ in marker as well as in colour, which is Okabe and Ito's palette."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from speechleak.auditing.results.audit import Audit
from speechleak.auditing.results.recommendation import relative_utility
from speechleak.auditing.results.records import Run
from speechleak.metrics.intervals import Estimate
from speechleak.obfuscations.pipeline import CLEAN
from speechleak.report.curves import Sweep, sweeps_in
from speechleak.report.tables import by_place, worst_leaks

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "osD^vPX*<>"
_WIDTH = 7.2
_LONGEST_LABEL = 26
STYLE: Any = {
    "font.size": 9, "axes.spines.top": False, "axes.spines.right": False, "axes.titlesize": 9.5,
    "legend.frameon": False, "text.parse_math": False, "pdf.fonttype": 42,
}  # fmt: skip


@dataclass(frozen=True)
class Chart:
    kind: str
    title: str
    figure: Figure


def _styles(names: Sequence[str]) -> dict[str, dict[str, Any]]:
    looks = zip(cycle(_COLOURS), cycle(_MARKERS))
    return {
        name: {"color": colour, "marker": marker}
        for name, (colour, marker) in zip(names, looks, strict=False)
    }


def _label(name: str) -> str:
    return textwrap.fill(name, _LONGEST_LABEL, max_lines=2, placeholder="…")


def _figure(
    height: float, title: str, synthetic: bool, *, left: float = 0.09, below: float = 0.5, right: float = 0.98
) -> tuple[Figure, Axes]:
    """Margins are in inches below, and shares at the sides. An automatic layout would draw twice."""
    figure = Figure((_WIDTH, height))
    axes = figure.add_axes((left, below / height, right - left, (height - below - 0.4) / height))
    axes.set_title(title + " (synthetic voices)" * synthetic, loc="left")
    return figure, axes


def _reach(estimate: Estimate) -> tuple[float, float]:
    low, high = estimate.bounds() or (estimate.value, estimate.value)
    return max(0, estimate.value - max(low, -100)), max(0, high - estimate.value)


def charts(audit: Audit) -> Iterator[Chart]:
    styles = _styles(list(dict.fromkeys(cell.who for cell in audit.runs)))
    for place, runs in by_place(audit).items():
        yield Chart("leak", place, _against_setting(audit, place, runs, "leak", styles))
        yield Chart(
            "error",
            place,
            _against_setting(audit, place, runs, "drer" if runs[0].vocabulary.words else "wer", styles),
        )
        if ranking := _ranking(audit, place, runs):
            yield Chart("ranking", place, ranking)
    for sweep in sweeps_in(audit):
        yield Chart("curve", f"{sweep.axis}: {sweep.title}", _curve(sweep))
    if relative_utility(audit.utility):
        yield Chart("utility", "privacy and utility", _privacy_against_utility(audit))


def _against_setting(
    audit: Audit, place: str, runs: Sequence[Run], metric: str, styles: dict[str, dict[str, Any]]
) -> Figure:
    settings = list(dict.fromkeys(run.cell.obfuscation for run in runs))
    attackers = list(dict.fromkeys(run.cell.who for run in runs))
    second = {"leak": "bag_leak" if runs[0].string_length > 1 else None, "drer": "drer_fuzzy"}.get(metric)
    labels = [_label(audit.name_of(setting)) for setting in settings]
    crowded = max(map(len, labels)) * len(labels) > 75
    legend_height = 0.2 * -(-(len(attackers) + 3) // 3)
    below = legend_height + 0.45 + crowded * 0.033 * min(_LONGEST_LABEL, max(map(len, labels)))
    figure, axes = _figure(2.9 + below, place, runs[0].synthetic, below=below)
    keys = [Line2D([], [], label=attacker, **styles[attacker]) for attacker in attackers]
    extras: dict[str, dict[str, Any]] = {}
    for number, attacker in enumerate(attackers):
        own = [run for run in runs if run.cell.who == attacker]
        offset = (number - (len(attackers) - 1) / 2) * min(0.12, 0.6 / len(attackers))
        places, colour = (
            [settings.index(run.cell.obfuscation) + offset for run in own],
            styles[attacker]["color"],
        )
        values = [run[metric].value for run in own]
        axes.errorbar(
            places,
            values,
            np.transpose([_reach(run[metric]) for run in own]),
            fmt="none",
            ecolor=colour,
            elinewidth=1,
        )
        faces = [colour if audit.status(run) == "ok" else "white" for run in own]
        axes.scatter(
            places, values, 24, faces, marker=styles[attacker]["marker"], edgecolors=colour, zorder=3
        )
        if "white" in faces:
            extras["too weak, or invalid"] = {"marker": "o", "markerfacecolor": "white", "linestyle": ""}
        if second and any(abs(run[second].value - run[metric].value) > 0.5 for run in own):
            axes.scatter(places, [run[second].value for run in own], 22, colour, marker="x", linewidths=1)
            extras["order ignored" if metric == "leak" else "fuzzy"] = {"marker": "x", "linestyle": ""}
        if metric != "leak":
            axes.scatter(
                places, [run[metric].chance or 0 for run in own], 70, "grey", marker="_", linewidths=1
            )
    if metric == "leak":
        axes.axhline(0, color="grey", linestyle="--", linewidth=1)
        axes.set_ylim(max(axes.get_ylim()[0], -25), 104)
    else:
        axes.set_ylim(-2, max(102, min(axes.get_ylim()[1], 200)))
    extras["chance"] = {"linestyle": "--"} if metric == "leak" else {"marker": "_", "linestyle": ""}
    keys += [Line2D([], [], color="grey", label=label, **look) for label, look in extras.items()]
    slanted: dict[str, Any] = {"rotation": 28, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(range(len(settings)), labels, **slanted)
    axes.set_xlim(-0.5, len(settings) - 0.5)
    axes.set_ylabel("leak (%)" if metric == "leak" else f"{metric.upper()} (%)")
    axes.grid(axis="y", color="#e6e6e6")
    figure.legend(handles=keys, loc="lower center", ncols=3, fontsize=8)
    return figure


def _curve(sweep: Sweep) -> Figure:
    below = 0.6 + 0.2 * -(-len(sweep.lines) // 3)
    figure, axes = _figure(2.9 + below, sweep.title, sweep.synthetic, below=below)
    for (name, points), style in zip(sweep.lines.items(), _styles(list(sweep.lines)).values(), strict=True):
        leaks = list(points.values())
        reach = np.transpose(list(map(_reach, leaks)))
        axes.errorbar(
            list(points),
            [leak.value for leak in leaks],
            reach,
            label=_label(name),
            linewidth=1,
            markersize=5,
            **style,
        )
    values = sorted({value for points in sweep.lines.values() for value in points})
    if len(values) > 2 and 0 < 8 * values[0] <= values[-1]:
        axes.set_xscale("log")
        axes.minorticks_off()
    axes.set_xticks(values, [f"{value:g}" for value in values])
    axes.axhline(0, color="grey", linestyle="--", linewidth=1)
    axes.set(xlabel=sweep.axis, ylabel="leak (%)", ylim=(max(axes.get_ylim()[0], -25), 104))
    axes.grid(axis="y", color="#e6e6e6")
    figure.legend(loc="lower center", ncols=3, fontsize=8)
    return figure


def _ranking(audit: Audit, place: str, runs: Sequence[Run]) -> Figure | None:
    """Only attackers that met every setting can rank them. A plain attacker fills in for its restorer."""
    leaks: dict[str, dict[str, float]] = {}
    for run in sorted(runs, key=lambda run: run.cell.spec.prefix):
        if run.cell.obfuscation != CLEAN and not run.invalid:
            plain = leaks.get(run.cell.who.removeprefix(run.cell.spec.prefix), {})
            leaks.setdefault(run.cell.who, dict(plain))[run.cell.obfuscation] = run["leak"].value
    settings = list(dict.fromkeys(setting for found in leaks.values() for setting in found))
    leaks = {attacker: found for attacker, found in leaks.items() if len(found) == len(settings)}
    if len(leaks) < 2 or len(settings) < 2:
        return None
    figure, axes = _figure(1.4 + 0.3 * len(settings), place, runs[0].synthetic, below=0.7, right=0.72)
    orders = [sorted(settings, key=found.__getitem__) for found in leaks.values()]
    for setting, style in _styles(settings).items():
        ranks = [order.index(setting) + 1 for order in orders]
        axes.plot(ranks, linewidth=1.2, markersize=5, **style)
        axes.annotate(
            _label(audit.name_of(setting)),
            (len(ranks) - 1, ranks[-1]),
            (12, 0),
            textcoords="offset points",
            va="center",
        )
    axes.set_xticks(range(len(leaks)), [textwrap.fill(attacker, 18) for attacker in leaks], fontsize=8)
    axes.set_yticks(range(1, len(settings) + 1))
    axes.set_ylim(len(settings) + 0.4, 0.6)
    axes.set_ylabel("rank (1 leaks least)")
    return figure


def _privacy_against_utility(audit: Audit) -> Figure:
    leaks, useful = worst_leaks(audit), relative_utility(audit.utility)
    synthetic = any(run.synthetic for run in audit.runs.values())
    figure, axes = _figure(4.2, "Best is the lower right: useful, and leaking little", synthetic, right=0.7)
    for setting, style in _styles([setting for setting in useful if setting in leaks]).items():
        reach = np.transpose([_reach(leaks[setting])])
        axes.errorbar(
            useful[setting],
            leaks[setting].value,
            reach,
            label=_label(audit.name_of(setting)),
            linestyle="",
            elinewidth=1,
            **style,
        )
    axes.axhline(0, color="grey", linestyle="--", linewidth=1)
    axes.set(xlabel="utility (% of that without obfuscation)", ylabel="worst leak (%)")
    axes.grid(color="#e6e6e6")
    figure.legend(loc="center right", fontsize=8)
    return figure
