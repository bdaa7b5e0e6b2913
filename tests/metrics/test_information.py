"""Bits, against channels whose mutual information is known."""

import numpy as np
import pytest
from helpers import simulated_run
from scipy.special import log_softmax
from scipy.stats import entropy

from speechleak.attackers.word_search import likeliest_choices

TRIALS = 1200


def secrets(length, rng):
    return rng.integers(10, size=(TRIALS, length))


def symmetric(spoken, right, rng):
    """Each digit is heard rightly, or else as any other."""
    heard = np.where(
        rng.random(spoken.shape) < right, spoken, (spoken + rng.integers(1, 10, spoken.shape)) % 10
    )
    wrong = (1 - right) / 9
    return np.log(np.where(heard[..., None] == np.arange(10), right, wrong)), np.log2(10) - entropy(
        [right, *[wrong] * 9], base=2
    )


def gaussian(spoken, strength, rng):
    """Each digit raises one of ten noisy scores."""

    def posteriors(digits):
        scores = strength * (digits[..., None] == np.arange(10)) + rng.standard_normal((*digits.shape, 10))
        return log_softmax(strength * scores, axis=-1)

    return posteriors(spoken), np.log2(10) + posteriors(np.zeros(50_000, int))[:, 0].mean() / np.log(2)


@pytest.mark.parametrize(
    ("channel", "quality", "length", "overconfidence", "share"),
    [
        (symmetric, 0.6, 1, 1, 0.9),
        (symmetric, 0.6, 4, 1, 0.9),
        (symmetric, 0.3, 10, 1, 0.85),
        (symmetric, 0.97, 4, 5, 0.95),
        (gaussian, 2, 1, 4, 0.9),
        (gaussian, 3, 4, 1, 0.9),
        (gaussian, 2, 4, 3, 0.8),
    ],
)
def test_bits_come_near_the_true_information_and_not_above_it(
    channel, quality, length, overconfidence, share
):
    rng = np.random.default_rng(0)
    spoken = secrets(length, rng)
    log_probs, bits_a_digit = channel(spoken, quality, rng)
    ranked = [likeliest_choices(log_softmax(overconfidence * each, axis=-1)) for each in log_probs]
    run = simulated_run(spoken, ranked, validated=300)
    assert run.secret_bits == pytest.approx(length * np.log2(10), abs=0.01)
    assert run["bits"].ci_low < length * bits_a_digit
    assert run["bits"].value > share * length * bits_a_digit


@pytest.mark.parametrize("validated", [0, 300])
@pytest.mark.parametrize("habit", ["none", "area code", "favourite digit", "favourite string"])
def test_a_deaf_attacker_gains_nothing_even_from_what_secrets_have_in_common(habit, validated):
    rng = np.random.default_rng(1)
    spoken = secrets(4, rng)
    if habit == "area code":
        spoken[:, :2] = 1, 2
    elif habit == "favourite digit":
        spoken[rng.random(spoken.shape) < 0.4] = 1
    elif habit == "favourite string":
        spoken[rng.random(TRIALS) < 0.3] = 1, 2, 1, 4
    run = simulated_run(spoken, [[((1, 2, 1, 4), -0.01), ((1, 1, 1, 1), -5)]] * TRIALS, validated=validated)
    assert run["bits"].ci_low == 0
    assert run["bits"].value < 0.02


def test_the_right_digits_in_any_order_are_worth_what_is_left_of_a_pin():
    rng = np.random.default_rng(2)
    spoken = secrets(4, rng)
    run = simulated_run(spoken, [[(rng.permutation(digits), None)] for digits in spoken])
    bags = np.unique(np.sort(np.indices([10] * 4).reshape(4, -1).T), axis=0, return_counts=True)[1]
    assert run["bits"].value == pytest.approx(entropy(bags, base=2), abs=0.1)


def test_only_validation_speakers_calibrate_where_there_are_any():
    rng = np.random.default_rng(3)
    spoken = secrets(4, rng)
    heard = np.concatenate([secrets(4, rng)[:300], spoken[300:]])
    run = simulated_run(spoken, [[(digits, -0.1)] for digits in heard], validated=300)
    assert run["string_top1"].value == 100
    assert run["bits"].value < 8


def test_luck_is_that_of_blind_guesses():
    spoken = secrets(4, np.random.default_rng(4))
    assert simulated_run(spoken, [[(digits, None)] for digits in spoken]).luck(3) == pytest.approx(0.03)
