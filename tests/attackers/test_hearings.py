import numpy as np
import pytest
from helpers import figure

import speechleak
from speechleak import Candidate, Features, Intercept, SpeechleakError
from speechleak.attackers.hearings import guess_together
from speechleak.attackers.word_search import likeliest_choices
from speechleak.corpora.trials import Chain, make_trials
from speechleak.metrics.vocabulary import Vocabulary

pytestmark = pytest.mark.usefixtures("small_samples")

DIGITS = Vocabulary()


class Listing:
    """Reads each position's log-probabilities off the release."""

    def guess(self, intercepts):
        for each in intercepts:
            yield [
                Candidate(DIGITS.text_of(string), score)
                for string, score in likeliest_choices(each.release.frames)
            ]


class Scoring(Listing):
    def score(self, intercepts, texts):
        for each, asked in zip(intercepts, texts, strict=True):
            yield [each.release.frames[range(4), DIGITS.indices(text.split())].sum() for text in asked]


@pytest.mark.parametrize(("attacker", "share"), [(Scoring(), 0.97), (Listing(), 0.75)])
def test_several_hearings_come_near_the_best_possible_guess(attacker, share):
    rng = np.random.default_rng(0)
    spoken = rng.integers(10, size=(150, 1, 4))
    scores = 1.2 * (1.2 * (spoken[..., None] == np.arange(10)) + rng.standard_normal((150, 4, 4, 10)))
    log_probs = scores - np.logaddexp.reduce(scores, axis=-1, keepdims=True)
    trials = [[Intercept(Features(table, 1), 4, Chain(200)) for table in hearings] for hearings in log_probs]
    guessed = [DIGITS.indices(ranked[0].text.split()) for ranked in guess_together(attacker, DIGITS, trials)]
    best, alone = (
        np.mean(each.argmax(axis=-1) == spoken[:, 0]) for each in (log_probs.sum(axis=1), log_probs[:, 0])
    )
    assert np.mean(guessed == spoken[:, 0]) > share * best > alone


def test_hearings_that_are_sure_of_different_orders_keep_the_right_digits():
    tables = np.log(np.eye(10) * 0.999 + 1e-4)[[[1, 2, 3, 4], [2, 1, 4, 3], [2, 3, 1, 4]]]
    (ranked,) = guess_together(
        Scoring(), DIGITS, [[Intercept(Features(table, 1), 4, Chain(200)) for table in tables]]
    )
    assert sorted(DIGITS.indices(ranked[0].text.split())) == [1, 2, 3, 4]


def test_each_hearing_has_the_same_words_from_other_recordings(voices):
    once = {trial.id: trial.parts for trial in make_trials(voices, Chain(200, 4), 0)}
    trials = make_trials(voices, Chain(200, 4, hearings=2), 0)
    assert len(trials) > len(once) / 2
    for trial in trials:
        first, second = trial.hearings
        assert (first.parts, first.words, first.speaker) == (once[trial.id], second.words, second.speaker)
        assert len({part.id for part in first.parts + second.parts}) == 8
        assert first.seed != second.seed


def test_a_second_hearing_helps_and_a_third_needs_a_third_recording(wide_corpus):
    study = speechleak.Study(corpus=wide_corpus, attacker="mfcc-dnn", obfuscation="methods:noisy")
    audit = speechleak.audit(study, modality="chain:200,length=2,hearings=1/2")
    once, twice = (
        figure(audit, "drer", obfuscation="methods:noisy", modality=f"chain:200,length=2{more}").value
        for more in ("", ",hearings=2")
    )
    assert twice < once
    with pytest.raises(SpeechleakError, match="Each hearing takes other recordings"):
        speechleak.audit(study, modality="chain:200,length=2,hearings=3")
