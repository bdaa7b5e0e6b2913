import numpy as np
import pytest
from helpers import figure
from hypothesis import given
from hypothesis import strategies as st

import speechleak
from speechleak.attackers.fusion import fit_weights, fuse
from speechleak.attackers.word_search import likeliest_choices

pytestmark = pytest.mark.usefixtures("small_samples")

WORDS = tuple("abcdefghij")


def simulated(strengths, length, rng, trials=300):
    """Attackers that each see the words through noise of their own."""
    truths = rng.integers(10, size=(trials, length))

    def scores(truth, strength):
        logits = 2 * (strength * np.eye(10)[truth] + rng.normal(size=(length, 10)))
        ranked = likeliest_choices(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
        return {tuple(WORDS[index] for index in string): score for string, score in ranked}

    seen = [[scores(truth, strength) for strength in strengths] for truth in truths]
    return seen, [tuple(WORDS[index] for index in truth) for truth in truths]


def right(guesses, truths):
    return np.mean(np.array(guesses) == np.array(truths))


@pytest.mark.parametrize("length", [1, 4])
@pytest.mark.parametrize(("strengths", "gain"), [((2, 2), 0.07), ((2, 0), -0.02)])
def test_fusing_gains_from_an_equal_and_loses_nothing_to_a_deaf_attacker(length, strengths, gain):
    rng = np.random.default_rng(0)
    weights = fit_weights(*simulated(strengths, length, rng), 10)
    trials, truths = simulated(strengths, length, rng)
    alone = right([next(iter(trial[0])) for trial in trials], truths)
    assert right([fuse(trial, weights, 10)[0][0] for trial in trials], truths) > alone + gain


@given(seed=st.integers(0, 99), length=st.integers(1, 6))
def test_fused_probabilities_are_ranked_and_sum_to_at_most_one(seed, length):
    (trial,), _ = simulated((3, 1, 0), length, np.random.default_rng(seed), 1)
    scores = [score for _, score in fuse(trial, np.array([1, 0.5, 0.001]), 10)]
    assert scores == sorted(scores, reverse=True)
    assert np.exp(scores).sum() < 1 + 1e-9


def test_fused_has_rows_only_where_there_are_two_to_fuse(small_corpus):
    attackers = ["mfcc-dnn", "convnet,steps=1,without=conversion", "fused"]
    settings = {
        "corpus": small_corpus,
        "obfuscation": "smooth:250",
        "modality": ["single", "chain:200,length=4"],
    }
    audit = speechleak.audit(attacker=attackers, out="out", **settings)
    rows = {(cell.modality, cell.obfuscation) for cell in audit.runs if cell.attacker == "fused"}
    assert rows == {("single", "none"), ("single", "smooth:250")}  # On chains the DNN is an oracle.
    dnn, convnet, fused = (
        figure(audit, "drer", attacker=each, modality="single", obfuscation="smooth:250").value
        for each in attackers
    )
    assert fused <= min(dnn, convnet) + 5
    assert speechleak.read_audit("out").runs == audit.runs
    assert any(
        "Left out: fused" in note
        for note in speechleak.audit(attacker=["mfcc-dnn", "fused"], **settings).notes
    )
