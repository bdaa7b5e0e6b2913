from dataclasses import replace

import numpy as np
import pytest
from helpers import (
    TINY_WHISPER,
    WAV2VEC2,
    briefing,
)

from speechleak import Speech, SpeechleakError
from speechleak.attackers import validation
from speechleak.attackers.asr import finetuned
from speechleak.attackers.asr.data import TuningData
from speechleak.attackers.asr.finetuned import TunedAsr
from speechleak.attackers.asr.pretrained import Asr


@pytest.mark.parametrize(
    ("model", "spec", "steps"),
    [(TINY_WHISPER, "smooth:125", 8), (TINY_WHISPER, "shred:100", 8), (WAV2VEC2, "smooth:125", 4)],
)
@pytest.mark.slow
def test_tuning_makes_unseen_speakers_words_likelier_and_is_cached(
    voices, empty_cache, monkeypatch, model, spec, steps
):
    monkeypatch.setattr(finetuned, "train_with_retry", lambda _, attempt: attempt(False)[0])
    monkeypatch.setattr("speechleak.attackers.asr.data.TUNING_SECONDS_A_STEP", 16)
    told = briefing(spec=spec, train=voices[:600], key="key")
    unseen = voices[900:1260:17]
    releases = [told.channel.release(Speech(u.samples()), np.random.default_rng(0)) for u in unseen]

    def fit(attacker):
        return np.mean(attacker.log_probabilities(None, releases, [[u.words] for u in unseen]))

    tuned = fit(TunedAsr(told, model, steps=steps))
    assert tuned > fit(Asr(told, model)) + 1
    assert {path.suffix for path in (empty_cache / "models").glob("[!.]*")} == {".safetensors"}
    monkeypatch.setattr(TunedAsr, "_loss", None)
    assert fit(TunedAsr(told, model, steps=steps)) == tuned


@pytest.mark.parametrize(("spec", "attempts"), [("canaries:noise", 2), ("canaries:quieter", 1)])
@pytest.mark.slow
def test_tuning_that_learns_nothing_is_tried_again_and_reported(
    voices, empty_cache, monkeypatch, spec, attempts
):
    monkeypatch.setattr(validation, "_RECORDINGS", 40)
    remarks = []
    told = briefing(None, spec, voices[:600], voices[900:1260:9], key="key", remark=remarks.append)
    TunedAsr(told, TINY_WHISPER, steps=2)
    assert len(list((empty_cache / "models").glob("[!.]*"))) == attempts
    assert ["did not converge" in remark for remark in remarks] == [True] * (attempts - 1)


def test_recordings_too_long_to_tune_on_are_named_and_refused_if_they_are_most(voices):
    long, remarks = replace(voices[0], sound=replace(voices[0].sound, length=26 * 16000)), []
    data = TuningData(briefing(train=(long, *voices[:99]), remark=remarks.append))
    assert sum(map(len, data.batches)) == 99
    assert remarks[0].startswith("1 of 100 training recordings are over 25 s")
    with pytest.raises(SpeechleakError, match="most of the audio"):
        TuningData(briefing(train=(long, *voices[:9])))
