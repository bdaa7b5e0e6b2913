from itertools import product

import numpy as np
import pytest

from speechleak.metrics.counts import count
from speechleak.metrics.figures import figure, rate, worst_tenth
from speechleak.metrics.numbers import DIGITS
from speechleak.metrics.significance import holm, paired_p
from speechleak.metrics.vocabulary import Vocabulary


def spoken(digits):
    return tuple(DIGITS[int(digit)] for digit in digits)


@pytest.mark.parametrize(("times", "chance"), [(0, 71.5), (3, 29.7), (10, 0)])
def test_an_attacker_that_does_not_listen_has_no_leak(times, chance):
    rng = np.random.default_rng(times)
    references = [spoken(rng.integers(10, size=10)) for _ in range(1500)]
    guesses = [[DIGITS * times or spoken(rng.integers(10, size=10))] for _ in references]
    counts, speakers = count(references, guesses, Vocabulary()), [str(n % 30) for n in range(1500)]
    assert figure("drer", counts, speakers).chance == pytest.approx(chance, abs=1)
    for metric in ("leak", "bag_leak"):
        low, high = figure(metric, counts, speakers).bounds()
        assert low <= 0 <= high < 10


def test_strings_without_repeats_are_not_mistaken_for_a_leak():
    rng = np.random.default_rng(0)
    references = [spoken(rng.permutation(5)[:4]) for _ in range(400)]
    counts = count(references, [[spoken("0123")]] * 400, Vocabulary())
    assert abs(figure("bag_leak", counts, [str(n % 20) for n in range(400)]).value) < 1


def test_the_right_words_in_random_order_leak_as_a_bag_but_not_in_order():
    rng = np.random.default_rng(0)
    references = [spoken(rng.integers(10, size=10)) for _ in range(600)]
    counts = count(references, [[tuple(rng.permutation(words))] for words in references], Vocabulary())
    found = {metric: figure(metric, counts, [str(n % 20) for n in range(600)]) for metric in counts.counted}
    assert found["bag_leak"].value == 100
    assert 10 < found["leak"].value < 35
    assert found["order"].ci_low < 0 < found["order"].ci_high


def test_one_trial_is_not_held_against_its_own_words():
    counts = count([spoken("2684418")], [[spoken("2684419")]], Vocabulary())
    leak, bag_leak = (figure(metric, counts, ["a"]).value for metric in ("leak", "bag_leak"))
    assert 75 < leak < 85
    assert 68 < bag_leak < leak


@pytest.mark.parametrize(("exposed", "least", "most"), [(0, -15, 25), (10, 90, 101)])
def test_the_worst_tenth_are_those_who_leak_and_not_those_who_were_unlucky(exposed, least, most):
    rng = np.random.default_rng(0)
    speakers = [n % 100 for n in range(800)]
    references = [spoken(rng.integers(4, size=1)) for _ in speakers]
    guesses = [
        [said if who < exposed else spoken(rng.integers(4, size=1))]
        for said, who in zip(references, speakers, strict=True)
    ]
    counts = count(references, guesses, Vocabulary())
    assert least <= worst_tenth(counts, list(map(str, speakers))).value <= most
    assert worst_tenth(counts, [str(who % 19) for who in speakers]) is None


def test_whole_strings_count_first_and_among_ten():
    references = [spoken("12"), spoken("34"), spoken("56")]
    counts = count(references, [[spoken("12")], [spoken("43"), spoken("34")], [spoken("65")]], Vocabulary())
    assert counts.counted["string_top1"].tolist() == [1, 0, 0]
    assert counts.counted["string_top10"].tolist() == [1, 1, 0]
    late = count(
        references,
        [[*[spoken("00")] * tries, words] for tries, words in enumerate(references, 1)],
        Vocabulary(),
    )
    assert late.counted["string_top3"].tolist() == [1, 1, 0]


@pytest.mark.parametrize(("speakers", "truth"), list(product([6, 12, 60], [0.15, 0.5])))
def test_intervals_cover_the_truth(speakers, truth):
    rng = np.random.default_rng(speakers)
    covered = []
    for _ in range(500):
        missed = rng.binomial(50, rng.beta(12 * truth, 12 * (1 - truth), speakers))
        low, high = rate("drer", np.column_stack([missed, np.full(speakers, 50)])).bounds()
        covered.append(low <= 100 * truth <= high)
    assert 0.92 <= np.mean(covered) <= 0.98


def test_speakers_who_all_agree_still_leave_doubt():
    assert rate("drer", np.array([[0, 5]] * 6)).ci_high > 10


def test_paired_tests_are_exact_and_holm_corrects_them():
    assert paired_p(np.array([[1, 1], [2, -1], [3, 1], [4, -1], [5, 0.0]])).tolist() == [2 / 32, 1]
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    false_alarms = paired_p(np.random.default_rng(0).normal(size=(40, 400))) < 0.05
    assert 0.02 < false_alarms.mean() < 0.08
