import numpy as np
import pytest

from speechleak.auditing.results.audit import Audit
from speechleak.auditing.results.recommendation import recommend
from speechleak.auditing.results.records import Cell, Run, TrialResult, UtilityResult
from speechleak.metrics.numbers import DIGITS
from speechleak.metrics.vocabulary import Vocabulary


def run(
    obfuscation,
    heard,
    attacker="convnet",
    knowledge="informed",
    speakers=40,
    shuffled=False,
    effort="standard",
    memorised=None,
    is_shuffled=False,
    **more,
):
    """An attacker that hears this share of the words, and guesses the others."""
    spoken = np.random.default_rng(0).integers(10, size=(speakers * 12, 4))
    rng = np.random.default_rng(1)
    guessed = np.where(rng.random(spoken.shape) < heard, spoken, rng.integers(10, size=spoken.shape))
    guessed = rng.permuted(guessed, axis=1) if shuffled else guessed
    texts = [[" ".join(DIGITS[digit] for digit in row) for row in side] for side in (spoken, guessed)]
    guesses = tuple(
        TrialResult(str(n), f"s{n % speakers}", a, (b,), False)
        for n, (a, b) in enumerate(zip(*texts, strict=True))
    )
    training = guesses if memorised is None else run(obfuscation, memorised).guesses
    checks = {"visibility": "read", "training": training, "training_speakers": 50, "shuffled": is_shuffled}
    return Run(
        Cell("c", "c", "chain:200,length=4", obfuscation, attacker, knowledge),
        guesses,
        Vocabulary(),
        effort,
        **checks | more,
    )


def audit(*runs, **more):
    return Audit({each.cell: each for each in runs}, [], **more)


def judged(heard, control=0.95, others=(), **options):
    return audit(run("shred:100", heard, **options), run("none", control, **options), *others).verdicts[0]


def test_a_leak_is_quoted_at_its_lower_bound_with_order_and_top_ten():
    found = judged(0.5)
    assert (found.verdict, found.attacker) == ("leaks", "convnet")
    assert 35 < found.leak_at_least < found.strongest["leak"].ci_low
    for phrase in ("shred:100,scope=recording", "order leaks too", "among ten guesses"):
        assert phrase in found.reason
    assert "order was not shown" in judged(1, shuffled=True).reason


def test_a_weak_attackers_success_counts():
    assert judged(0.3, control=0.3, effort="quick").verdict == "leaks"


def test_no_leak_is_found_only_by_a_proven_attacker():
    assert judged(0).verdict == "no leak found"


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"control": 0.3}, "too weak"), ({"effort": "quick"}, "--effort standard"),
        ({"effort": "custom"}, "steps="),
        ({"synthetic": True}, "synthetic"), ({"attacker": "mfcc-dnn"}, "--attacker convnet"),
        ({"attacker": "unshred+mfcc-dnn"}, "--attacker convnet"),
        ({"attacker": "asr", "knowledge": "ignorant"}, "--attacker convnet"),
        ({"attacker": "own:Attacker"}, "--attacker convnet"), ({"attacker": "asr-tuned"}, "bounds no leak"),
        ({"visibility": "unread"}, "treat it as leaking unless a secret key protects it"),
        ({"visibility": "partly read"}, "part of the speech"), ({"visibility": "unexplained"}, "replayed"),
        ({"visibility": None}, "run it again"), ({"training_speakers": 4}, "from 4 real speakers"),
        ({"memorised": 0.8}, "add training speakers"), ({"memorised": 0.2}, "With more training speakers"),
        ({"training": ()}, "no such trials"), ({"untested": ("Only one.",)}, "Only one."),
        ({"is_shuffled": True}, "unshred+convnet"),
        ({"speakers": 3}, "more speakers"), ({"speakers": 1}, "One test speaker"),
    ],
)  # fmt: skip
def test_any_other_failure_is_inconclusive_and_says_what_to_run(options, advice):
    found = judged(0, **options)
    assert found.verdict == "inconclusive"
    assert advice in found.reason


def test_a_leak_that_is_only_partly_read_gets_no_upper_bound_and_says_why():
    found = judged(0.4, visibility="partly read")
    assert (found.verdict, found.leak_at_most) == ("leaks", None)
    assert "cannot read" in found.reason


def test_a_bound_allows_for_what_more_speech_could_give():
    assert judged(0.3).leak_at_most < 40 < judged(0.3, memorised=0.5).leak_at_most
    assert judged(0.3, memorised=0.9).leak_at_most is None


def test_the_clean_control_gets_no_bound():
    (found,) = audit(run("none", 0.6, visibility=None, training=(), training_speakers=2)).verdicts
    assert (found.verdict, found.leak_at_most) == ("leaks", None)


def test_without_dependence_on_the_speech_no_amount_of_it_would_help():
    few = {"training_speakers": 2, "attacker": "asr-tuned"}
    assert "key" not in judged(0, visibility="independent", **few).reason
    for visibility in ("keyed", "like noise"):
        found = judged(0, visibility=visibility, **few)
        assert (found.verdict, "sound and secret" in found.reason) == ("no leak found", True)


def test_an_oracle_raises_doubt_unless_its_row_is_invalid():
    assert judged(0, others=[run("shred:100", 0.6, "mfcc-dnn", "oracle")]).verdict == "inconclusive"
    assert (
        judged(0, others=[run("shred:100", 0.6, "mfcc-dnn", "oracle", invalid="moved")]).verdict
        == "no leak found"
    )


def test_bounds_widen_with_the_number_of_attackers():
    others = [run("shred:100", 0, f"asr,model={n}", "ignorant") for n in range(6)]
    assert judged(0.5, others=others).leak_at_least < judged(0.5).leak_at_least


@pytest.mark.parametrize(
    ("limit", "options", "expected"),
    [
        (20, {}, "smooth:500 is the most useful"), (70, {}, "smooth:125 is the most useful"),
        (1, {}, "No setting is shown"),
        (20, {"effort": "quick"}, "No setting is recommended"),
        (20, {"synthetic": True}, "No setting is recommended"),
    ],
)  # fmt: skip
def test_the_most_useful_setting_under_the_limit_is_named(limit, options, expected):
    settings = {
        "none": (0.95, 80),
        "shred:100": (1, 79),
        "smooth:125": (0.5, 70),
        "smooth:500": (0.05, 60),
        "resample:320": (0, 30),
    }
    runs = [
        run(name, heard, shuffled=name == "shred:100", **options) for name, (heard, _) in settings.items()
    ]
    utility = [
        UtilityResult(name, "sound_events", useful, None, None, "") for name, (_, useful) in settings.items()
    ]
    assert recommend(audit(*runs).verdicts, utility, limit).startswith(expected)


def test_paired_tests_and_breakdowns_find_what_differs():
    attributes = {
        "c": {"chain:200,length=4": {str(n): {"age": "old" if n % 2 else "young"} for n in range(480)}}
    }
    found = audit(run("none", 0.9), run("shred:100", 0.5), run("shred:200", 0.5), attributes=attributes)
    p_values = {(test["first"], test["second"]): test["p_holm"] for test in found.comparisons}
    assert p_values["none", "shred:100"] < 0.001
    assert p_values["shred:100", "shred:200"] == 1
    rows = [row for row in found.breakdowns if row["obfuscation"] == "shred:100"]
    assert {
        by: sum(row["words"] for row in rows if row["by"] == by)
        for by in ("word", "position", "age", "speaker")
    } == dict.fromkeys(("word", "position", "age", "speaker"), 1920)
    by_speaker = [row["drer"] for row in rows if row["by"] == "speaker"]
    assert by_speaker == sorted(by_speaker)
