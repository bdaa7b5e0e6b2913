import numpy as np
import pytest
from helpers import TINY_WHISPER, briefing

from speechleak import Intercept, obfuscate, score
from speechleak.attackers.registry import AsrKind
from speechleak.audio.resampling import at_rate
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.trials import Recorded
from speechleak.learning.enhancement.enhancer import Enhancer
from speechleak.learning.enhancement.restorer import Enhance
from speechleak.metrics.vocabulary import Vocabulary
from speechleak.obfuscations.channel import Channel
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.restorers.resynthesis import Resynthesis


@pytest.mark.parametrize("spec", ["smooth:25", "thirdoctave:50", "cepstrum:30"])
def test_frames_are_resynthesised_with_their_own_spectrum(spec, speech):
    restored = Resynthesis.against(Obfuscation.parse(spec))(obfuscate(spec, speech, 16000))
    assert likeness(restored.samples, speech) > 0.85


def likeness(samples, speech):
    """The correlation of their mel spectrograms, at the best of some delays."""
    found, clean = (np.cbrt(obfuscate("melbands:24", each, 16000).power) for each in (samples, speech))
    length = min(len(found), len(clean)) - 8
    return max(
        np.corrcoef(found[4 + lag :][:length].ravel(), clean[4:][:length].ravel())[0, 1]
        for lag in range(-4, 5)
    )


@pytest.mark.parametrize(
    "spec",
    [
        "smooth:125",
        "thirdoctave:125",
        "resample:1000",
        "reverse:100",
        "reverse:pauses",
    ],
)
def test_enhanced_audio_is_nearer_to_the_speech_than_the_plain_release(spec, speech):
    method, release = Obfuscation.parse(spec), obfuscate(spec, speech, 16000, seed=0)
    plain = (
        at_rate(release) if method.methods[-1].gives_audio else Resynthesis.against(method)(release).samples
    )
    assert likeness(Enhance.against(method)(release).samples, speech) > likeness(plain, speech) + 0.005


@pytest.mark.slow
def test_an_untuned_recogniser_errs_half_as_often_on_enhanced_audio(data):
    said = open_corpus(data / "an4").saying(Vocabulary()).utterances[::4]
    recogniser = AsrKind(model=TINY_WHISPER).build(briefing())
    for method in map(Obfuscation.parse, ("smooth:125", "thirdoctave:125")):
        releases, errors = [obfuscate(str(method), u.samples(), 16000) for u in said], []
        for restorer in (Resynthesis.against(method), Enhance.against(method)):
            intercepts = [
                Intercept(restorer(each), len(u.words), Recorded())
                for each, u in zip(releases, said, strict=True)
            ]
            errors.append(
                score(
                    [u.text for u in said], [ranked[0].text for ranked in recogniser.guess(intercepts)]
                ).drer.value
            )
        assert errors[1] <= errors[0] / 2


@pytest.mark.parametrize(
    ("spec", "extended"), [("lowpass:300", True), ("resample:8000", False), ("drop:keep=60,every=120", False)]
)
def test_audio_is_estimated_only_where_bands_are_missing(spec, extended, voices):
    assert Enhancer(Channel(Obfuscation.parse(spec)), voices).extends == extended
