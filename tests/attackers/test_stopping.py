from dataclasses import replace

import pytest
from helpers import briefing, verdict
from hypothesis import given
from hypothesis import strategies as st

import speechleak
from speechleak.attackers.convnet.stopping import Leaks, gains_no_more, round_ends
from speechleak.attackers.effort import STOPPED_EARLY

pytestmark = pytest.mark.usefixtures("small_samples")


def leaks(most):
    return st.builds(Leaks, st.floats(-20, most), st.floats(-20, most))


@given(now=leaks(59), before=leaks(100))
def test_an_attack_that_finds_little_takes_every_step(now, before):
    assert not gains_no_more(now, before)


def test_a_plain_leak_ends_training_once_neither_words_nor_order_gain():
    assert gains_no_more(Leaks(70, 90), Leaks(69, 89))
    assert not gains_no_more(Leaks(70, 90), Leaks(60, 90))
    assert not gains_no_more(Leaks(70, 90), Leaks(70, 80))


@pytest.mark.parametrize(
    ("changes", "synthetic", "speakers", "ends"),
    [
        ({"effort": "standard"}, False, 3, [100, 200, 400, 800]),
        ({"effort": "standard"}, False, 2, [800]),
        ({"effort": "standard"}, True, 9, [800]),
        ({"effort": "standard", "context": "around"}, False, 9, [800]),
        ({"effort": "thorough"}, False, 9, [800]),
        ({"effort": "quick"}, True, 1, [100, 200, 400, 800]),
    ],
)
def test_there_are_rounds_only_where_validation_can_tell(voices, changes, synthetic, speakers, ends):
    validation = tuple(
        replace(u, attributes={"voice": "synthetic"} if synthetic else {}) for u in voices[: 20 * speakers]
    )
    assert round_ends(replace(briefing(validation=validation), **changes), 800) == ends


@pytest.mark.slow
def test_an_attacker_that_stopped_early_shows_the_leak_but_gives_no_bound(
    wide_corpus, standard_effort, monkeypatch
):
    standard_effort(160)
    monkeypatch.setattr("speechleak.attackers.convnet.stopping._FEWEST_SPEAKERS", 1)
    study = {
        "corpus": wide_corpus,
        "attacker": "convnet",
        "modality": "recorded",
        "obfuscation": "smooth:125",
    }
    found = verdict(speechleak.audit(**study, jobs=1), "smooth:125")
    assert found.leak_at_least > 80
    assert (found.leak_at_most, found.doubts) == (None, (STOPPED_EARLY,))
