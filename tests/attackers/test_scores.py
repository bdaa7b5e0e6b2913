"""Every attacker's candidates carry log-probabilities, and it scores any text."""

from itertools import product

import numpy as np
import pytest
from helpers import TINY_WHISPER, WAV2VEC2, briefing
from hypothesis import given
from hypothesis import strategies as st

from speechleak import Intercept, SpeechleakError, Waveform
from speechleak.attackers.convnet.decoding import DECODERS, Posteriors
from speechleak.attackers.interface import OracleIntercept
from speechleak.attackers.registry import AttackerSpec
from speechleak.attackers.validation import Labelled, validation_score
from speechleak.corpora.trials import Chain, Single, make_trials
from speechleak.metrics.vocabulary import Vocabulary

THREE = ("zero", "one", "six")
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("spec", "obfuscation"),
    [
        ("mfcc-dnn", "none"),
        ("convnet,steps=20", "none"),
        ("unshred+convnet,steps=20", "shred:200"),
        ("resynthesis+mfcc-dnn", "smooth:25"),
        (f"asr,model={TINY_WHISPER}", "none"),
        pytest.param(f"asr,model={WAV2VEC2}", "none", marks=slow),
    ],
)
def test_scores_agree_with_candidates_and_are_probabilities(voices, spec, obfuscation):
    said = [u for u in voices if u.text in THREE]
    told = briefing(Vocabulary(THREE), obfuscation, said[:200], said[200:230])
    attacker = AttackerSpec.parse(spec).build(told)
    for trial in (make_trials(said[300:318], modality, 0)[0] for modality in (Single(), Chain(150, 2))):
        speech, count = trial.speech(), len(trial.words)
        release = told.channel.release(speech, np.random.default_rng(0))
        intercepts = [OracleIntercept(release, count, trial.modality, speech.boundaries)]
        texts = [" ".join(string) for string in product(THREE, repeat=count)]
        (ranked,), (scores,) = attacker.guess(intercepts), attacker.score(intercepts, [texts])
        found = [candidate.log_probability for candidate in ranked]
        assert found == sorted(found, reverse=True)
        assert found == pytest.approx([scores[texts.index(each.text)] for each in ranked], abs=0.3, rel=0.03)
        assert 0 < np.exp(scores).sum() < 1.01
        (other,) = attacker.score(intercepts, [["6" * count, "one one one", ""]])
        assert other == [pytest.approx(scores[-1], abs=0.3, rel=0.03), -np.inf, -np.inf]


@pytest.mark.parametrize("model", [TINY_WHISPER, pytest.param(WAV2VEC2, marks=slow)])
def test_a_free_transcript_is_scored_above_another_text(voices, model):
    clear = [u for u in voices if u.speaker == "v01"]
    trial = make_trials(clear, Chain(150, 4), 0)[0]
    attacker = AttackerSpec.parse(f"asr,model={model},decode=open").build(briefing())
    intercepts = [Intercept(Waveform(trial.speech().samples, 16000), 4, trial.modality)]
    ((best,),) = attacker.guess(intercepts)
    ((own, spoken, other),) = attacker.score(intercepts, [[best.text, " ".join(trial.words), "red lorry"]])
    assert own == pytest.approx(best.log_probability, abs=0.1)
    assert other + 10 < spoken <= 0


@given(seed=st.integers(0, 999), count=st.integers(1, 3), decoder=st.sampled_from(DECODERS))
def test_each_decoders_probabilities_sum_to_one(seed, count, decoder):
    rng = np.random.default_rng(seed)
    posteriors = Posteriors(np.log(rng.dirichlet(np.ones(4), 12)), np.log(rng.dirichlet(np.ones(3))))
    scores = {
        string: decoder.log_probabilities(posteriors, [string])[0]
        for string in product(range(3), repeat=count)
    }
    assert np.exp(list(scores.values())).sum() == pytest.approx(1)
    assert all(score == pytest.approx(scores[string]) for string, score in decoder.best(posteriors, count))


def test_the_validation_score_tells_a_model_that_listens_from_one_that_only_measures_length():
    rng = np.random.default_rng(0)
    examples = [
        Labelled(Waveform(np.full(100 + 20 * word + rng.integers(40), word), 100), (str(word),))
        for word in rng.integers(4, size=200)
    ]

    def score(heard):
        return validation_score(
            examples,
            lambda releases, transcripts: (
                [rng.normal() - abs(heard(release) - int(word)) for (word,) in asked]
                for release, asked in zip(releases, transcripts, strict=True)
            ),
        )

    assert (
        score(lambda release: release.samples[0]) > 5 > 2.5 > score(lambda release: 5 * release.seconds - 6)
    )
    with pytest.raises(SpeechleakError, match="not numbers"):
        score(lambda release: np.nan)
