"""The tables of an audit."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from speechleak.auditing.results.audit import Audit
from speechleak.auditing.results.recommendation import relative_utility
from speechleak.auditing.results.records import BITS, STRINGS_FOUND, WORST_TENTH, Run, UtilityResult
from speechleak.auditing.results.verdicts import MOSTLY_LUCK, Verdict
from speechleak.base.errors import counted
from speechleak.corpora.corpus import SYNTHETIC_CAVEAT
from speechleak.metrics.figures import LEAKS
from speechleak.metrics.intervals import Estimate
from speechleak.report.sentences import of_a_hundred, order_aside, words_right
from speechleak.report.table import Table

_TERMS = {
    "DRER": "DRER, the digit recognition error rate, is the share of sensitive words that were missed.",
    "WER": "WER, the word error rate, counts wrong, missed and added words.",
    "chance": "Chance is what the same guesses score against other trials.",
    "leak": (
        "Leak is the share of chance's errors that the attacker avoids: 0 is no better than not listening, "
        "100 is every word."
    ),
    "bag leak": "Bag leak ignores the words' order.",
    "top 3": "Top 3 is the share of whole strings that are among three guesses.",
    "top 10": "Top 10 is the share of whole strings that are among ten guesses.",
    "found": "Found is the share of strings that are found whole, at one false alarm in ten minutes.",
    "worst tenth": "Worst tenth is the leak of the worst-protected tenth of the speakers.",
    "bits": "Bits is a lower bound on what the attacker learns of a secret; each halves the possibilities.",
}
MEASURES = {
    "kbit_per_s": "kbit/s",
    "speech_activity": "speech activity",
    "sound_events": "sound events",
    "speaker_eer": "speaker EER",
}


def place_of(corpus: str, modality: str, condition: str) -> str:
    return ", ".join(filter(None, (corpus, modality, condition)))


def by_place(audit: Audit) -> dict[str, list[Run]]:
    """The runs on each set of trials, by obfuscation."""
    places = defaultdict(list)
    order = list(dict.fromkeys(cell.obfuscation for cell in audit.runs))
    for cell, run in audit.runs.items():
        places[place_of(cell.corpus, cell.modality, cell.condition)].append(run)
    return {
        place: sorted(runs, key=lambda run: order.index(run.cell.obfuscation))
        for place, runs in places.items()
    }


def _noted(table: Table, runs: Iterable[Run]) -> Table:
    synthetic = any(run.synthetic for run in runs)
    return replace(table, note=f"{table.note} {SYNTHETIC_CAVEAT}") if synthetic else table


def whole_percent(estimate: Estimate) -> str:
    return _with_interval(estimate.value, estimate.ci_low, estimate.ci_high)


def _with_interval(value: float, low: float | None, high: float | None) -> str:
    return f"{value:z.0f}" + ("" if low is None else f" [{low:z.0f}, {high:z.0f}]")


def _legend(terms: Iterable[str]) -> str:
    return " ".join(
        ["In percent, with 95 % intervals over speakers.", *(_TERMS[t] for t in terms if t in _TERMS)]
    )


def _error_of(run: Run) -> str:
    return "drer" if run.vocabulary.words else "wer"


def _figures(run: Run) -> dict[str, str]:
    error, words = run[_error_of(run)], run.vocabulary.words
    figures = {
        _error_of(run).upper(): str(error),
        "chance": f"{error.chance:.0f}",
        "leak": whole_percent(run["leak"]),
    }
    if words and run.string_length > 1:
        figures["bag leak"] = whole_percent(run["bag_leak"])
        tries = (tries for tries in (3, 10) if run.luck(tries) < MOSTLY_LUCK)
        figures |= {f"top {each}": f"{run[f'string_top{each}'].value:.0f}" for each in tries}
    if STRINGS_FOUND in run.metrics:
        figures["found"] = whole_percent(run[STRINGS_FOUND])
    if WORST_TENTH in run.metrics:
        figures["worst tenth"] = f"{run[WORST_TENTH].value:z.0f}"
    if BITS in run.metrics and not run.invalid:
        figures["bits"] = f"{run[BITS]} of {run.secret_bits:.1f}"
    return figures


def results_tables(audit: Audit) -> list[Table]:
    tables = []
    for place, runs in by_place(audit).items():
        figures = list(map(_figures, runs))
        columns = [term for term in _TERMS if any(term in row for row in figures)]
        rows = [
            [
                audit.name_of(run.cell.obfuscation),
                run.cell.who + ("" if (status := audit.status(run)) == "ok" else f": {status}"),
                *(row.get(column, "") for column in columns),
            ]
            for run, row in zip(runs, figures, strict=True)
        ]
        largest = max(runs, key=lambda run: len(run.guesses))
        trials, speakers = (
            counted(len(largest.guesses), "trial"),
            counted(largest["drer"].speakers, "speaker"),
        )
        title = f"{place}: {trials}, {speakers}"
        tables.append(
            _noted(Table(title, ["obfuscation", "attacker", *columns], rows, 2, _legend(columns)), runs)
        )
    return tables


def overview(audit: Audit) -> Table:
    """Error rates do not compare across rows, since their chance differs. Leaks do."""
    rows, leaks = [], LEAKS[: 1 + any(run.string_length > 1 for run in audit.runs.values())]
    for place, runs in by_place(audit).items():
        # Fewer words are easier to tell apart, so only attackers on the corpus's whole list compare.
        words = max(len(run.vocabulary.words or ()) for run in runs)
        valid = (run for run in runs if not run.invalid and len(run.vocabulary.words or ()) == words)
        highest: dict[str, Run] = {}
        for run in sorted(valid, key=lambda run: -run.worst_leak.value):
            highest.setdefault(run.cell.obfuscation, run)
        for name, run in highest.items():
            error = run[_error_of(run)]
            rows.append(
                [
                    place,
                    audit.name_of(name),
                    run.cell.who,
                    *(whole_percent(run[leak]) for leak in leaks),
                    str(error),
                    f"{error.chance:.0f}",
                ]
            )
    terms = sorted({_error_of(run).upper() for run in audit.runs.values()})
    names = [leak.replace("_", " ") for leak in leaks]
    columns = ["trials", "obfuscation", "attacker", *names, " or ".join(terms), "chance"]
    table = Table("Highest leak for each setting", columns, rows, 3, _legend([*terms, "chance", *names]))
    return _noted(table, audit.runs.values())


def read_speech_table(audit: Audit) -> Table | None:
    """The paper's Table 1."""
    runs = [run for run in audit.runs.values() if not run.vocabulary.words]
    wers = {
        (
            audit.name_of(run.cell.obfuscation),
            f"{place_of(run.cell.corpus, '', run.cell.condition)}: {run.cell.who}",
        ): str(run["wer"])
        for run in runs
    }
    columns, settings = (list(dict.fromkeys(key[side] for key in wers)) for side in (1, 0))
    rows = [[setting, *(wers.get((setting, column), "") for column in columns)] for setting in settings]
    return Table("WER on read speech", ["obfuscation", *columns], rows, 1, _legend(["WER"])) if runs else None


def verdict_table(audit: Audit) -> Table:
    """Its columns name only what differs among the trials."""
    verdicts = audit.verdicts_on_methods
    places = [(verdict.corpus, verdict.modality, verdict.condition) for verdict in verdicts]
    shared = [parts[0] * (len(set(parts)) == 1) for parts in zip(*places, strict=True)]
    rows = [
        [
            audit.name_of(verdict.obfuscation),
            place_of(*(part * (not common) for part, common in zip(place, shared, strict=True))),
            verdict.headline,
            *_plain_figures(verdict),
        ]
        for verdict, place in zip(verdicts, places, strict=True)
    ]
    order = [row[0] for row in rows]
    rows.sort(key=lambda row: order.index(row[0]))
    columns = ["obfuscation", "trials", "verdict", "words right", "whole in 3 tries"]
    kept = [place for place in range(len(columns)) if any(row[place] for row in rows)]
    note = (
        "Of 100 words or strings, for the best attacker; in brackets, by luck. A leak is the share that it "
        "gets of the words that luck would miss, in order or not."
    )
    table = Table(
        "Verdicts" + f" on {place_of(*shared)}" * any(shared),
        [columns[place] for place in kept],
        [[row[place] for place in kept] for row in rows],
        2 + (1 in kept),
        note,
    )
    return _noted(table, audit.runs.values())


def _plain_figures(verdict: Verdict) -> tuple[str, str]:
    run, whole = verdict.best("leak"), verdict.best("string_top3")
    if not (run and whole):
        return "", ""
    bag = order_aside(verdict)
    words = "in any order " * bool(bag) + "{} ({})".format(*words_right(bag or run["leak"]))
    if not (whole.vocabulary.words and whole.string_length > 1 and whole.luck(3) < MOSTLY_LUCK):
        return words, ""
    return words, f"{of_a_hundred(whole['string_top3'].value)} ({of_a_hundred(whole.luck(3))})"


def worst_leaks(audit: Audit) -> dict[str, Estimate]:
    """By obfuscation: the highest leak, in order or not, of any attacker without boundaries on any trials."""
    worst: dict[str, Estimate] = {}
    for cell, run in audit.runs.items():
        if cell.knowledge != "oracle":
            found = (run.worst_leak, worst.get(cell.obfuscation, run.worst_leak))
            worst[cell.obfuscation] = max(found, key=lambda estimate: estimate.value)
    return worst


def utility_table(audit: Audit) -> Table | None:
    if not audit.utility:
        return None

    def shown(row: UtilityResult | None) -> str:
        if not row:
            return ""
        return (
            f"{row.value:z.1f}" if row.ci_low is None else _with_interval(row.value, row.ci_low, row.ci_high)
        )

    found = {(row.obfuscation, row.measure): row for row in audit.utility}
    data = {measure: row.data for measure in MEASURES for row in audit.utility if row.measure == measure}
    leaks, useful = worst_leaks(audit), relative_utility(audit.utility)
    rows = [
        [
            audit.name_of(name),
            whole_percent(leaks[name]) if name in leaks else "",
            *(shown(found.get((name, measure))) for measure in data),
            f"{useful[name]:.0f}" if name in useful else "",
        ]
        for name in dict.fromkeys(row.obfuscation for row in audit.utility)
    ]
    note = (
        "Speech activity is how well a model tells when someone speaks (Matthews correlation × 100), and "
        "sound events how often it names a sound rightly. Utility is their mean, as a percentage of that "
        "without obfuscation. The speaker EER is the equal error rate of telling voices apart: 50 hides "
        "who spoke, and 0 does not. "
        f"Data: {'; '.join(f'{MEASURES[measure]} on {name}' for measure, name in data.items())}."
    )
    columns = ["obfuscation", "worst leak", *(MEASURES[measure] for measure in data), "utility"]
    return _noted(Table("Privacy and utility", columns, rows, 1, note), audit.runs.values())


def comparison_tables(audit: Audit) -> list[Table]:
    rows = defaultdict(list)
    for test in audit.comparisons:
        rows[
            f"Between {test['between']}: {place_of(test['corpus'], test['modality'], test['condition'])}"
        ].append(
            [
                *(audit.name_of(test[column]) for column in ("within", "first", "second")),
                f"{test['drer_difference']:+z.1f}",
                f"{test['chance_difference']:+z.1f}",
                f"{test['p_holm']:.2g}",
            ]
        )
    note = (
        "The first's DRER (sensitive words missed) and its chance, minus the second's, in points. p is how "
        "often luck gives so large a difference in DRER, by a sign-flip test over speakers, Holm-corrected "
        "within this table."
    )
    return [
        _noted(
            Table(title, ["within", "first", "second", "DRER", "chance", "p"], found, 3, note),
            audit.runs.values(),
        )
        for title, found in rows.items()
    ]


def breakdown_tables(audit: Audit, speakers: int = 5) -> list[Table]:
    rows: dict[str, list[list[str]]] = defaultdict(list)
    for row in audit.breakdowns:
        if row["obfuscation"] in {verdict.obfuscation for verdict in audit.verdicts_on_methods}:
            found = rows[
                f"{row['attacker']} against {audit.name_of(row['obfuscation'])}: "
                f"{place_of(row['corpus'], row['modality'], row['condition'])}"
            ]
            by = "worst-protected speaker" if row["by"] == "speaker" else row["by"]
            if row["by"] != "speaker" or sum(other[0] == by for other in found) < speakers:
                drer = _with_interval(row["drer"], row["ci_low"], row["ci_high"])
                found.append([by, row["group"], drer, f"{row['chance']:.0f}", str(row["words"])])
    return [
        Table(title, ["by", "group", "DRER", "chance", "words"], found, 2) for title, found in rows.items()
    ]
