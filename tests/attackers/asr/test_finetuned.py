import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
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
from speechleak.attackers.asr.models import hub

pytestmark = pytest.mark.usefixtures("small_samples")


def first_layers(model, count):
    """A folder of the model, cut short so that a step takes seconds."""
    source, folder = hub.model_folder(model), Path("cut")
    shutil.copytree(source, folder, copy_function=os.symlink, ignore=shutil.ignore_patterns("config.json"))
    (folder / "config.json").write_text(json.dumps(hub.config(source) | {"num_hidden_layers": count}))
    return str(folder)


@pytest.mark.parametrize(
    ("model", "spec", "steps"),
    [(TINY_WHISPER, "smooth:125", 8), (TINY_WHISPER, "shred:100", 8), (WAV2VEC2, "smooth:125", 3)],
)
@pytest.mark.slow
def test_tuning_lowers_the_loss_on_unseen_speakers_and_is_cached(
    voices, no_cached_results, monkeypatch, model, spec, steps
):
    model = first_layers(model, 2) if model == WAV2VEC2 else model
    monkeypatch.setattr(finetuned, "train_with_retry", lambda _, attempt: attempt(False)[0])
    monkeypatch.setattr("speechleak.attackers.asr.data.TUNING_SECONDS_A_STEP", 10)
    monkeypatch.setattr("speechleak.attackers.asr.data._EXCERPTS_A_STEP", 2)
    told = briefing(spec=spec, train=voices[:600], key="key")
    unseen = TuningData(briefing(spec=spec, train=voices[900::33])).transcribed(0, np.random.default_rng(0))
    with monkeypatch.context() as patch:
        patch.setattr(TunedAsr, "_tune", lambda *_: None)
        untuned = TunedAsr(told, model, steps=steps)

    @torch.no_grad()
    def loss(attacker):
        return float(attacker._loss(unseen, untuned.recogniser.encoder))

    tuned = loss(TunedAsr(told, model, steps=steps))
    assert tuned < 0.98 * loss(untuned)
    assert {path.suffix for path in (no_cached_results / "models").glob("[!.]*")} == {".safetensors"}
    monkeypatch.setattr(TuningData, "transcribed", None)
    assert loss(TunedAsr(told, model, steps=steps)) == tuned


@pytest.mark.parametrize(("spec", "attempts"), [("canaries:noise", 2), ("canaries:quieter", 1)])
@pytest.mark.slow
def test_tuning_that_learns_nothing_is_tried_again_and_reported(
    voices, no_cached_results, monkeypatch, spec, attempts
):
    monkeypatch.setattr(validation, "_RECORDINGS", 40)
    remarks = []
    told = briefing(None, spec, voices[:600], voices[900::5], key="key", remark=remarks.append)
    TunedAsr(told, TINY_WHISPER, steps=2)
    assert len(list((no_cached_results / "models").glob("[!.]*"))) == attempts
    assert ["did not converge" in remark for remark in remarks] == [True] * (attempts - 1)


def test_recordings_too_long_to_tune_on_are_named_and_refused_if_they_are_most(voices):
    long, remarks = replace(voices[0], sound=replace(voices[0].sound, length=26 * 16000)), []
    data = TuningData(briefing(train=(long, *voices[:99]), remark=remarks.append))
    assert sum(map(len, data.batches)) == 99
    assert remarks[0].startswith("1 of 100 training recordings are over 25 s")
    with pytest.raises(SpeechleakError, match="most of the audio"):
        TuningData(briefing(train=(long, *voices[:9])))


@pytest.mark.parametrize(
    ("spec", "distils", "mapped_from"),
    [
        ("smooth:125", True, "smooth:125"), ("shred:100+smooth:125", False, "smooth:125"),
        ("canaries:shuffled+smooth:125", False, None), ("canaries:looped_jammer", True, None),
    ],
)  # fmt: skip
def test_frames_are_compared_with_the_clean_ones_only_where_they_are_in_step(
    voices, monkeypatch, spec, distils, mapped_from
):
    monkeypatch.setattr(finetuned, "train", lambda *_, **__: None)
    tuned = TunedAsr(briefing(spec=spec, train=voices[:600]), TINY_WHISPER, steps=1)
    assert (tuned.distils, tuned.mapping and str(tuned.unshuffled.obfuscation)) == (distils, mapped_from)


@pytest.mark.parametrize("name", ["after_a_beep", "looped_jammer"])
def test_it_hears_what_the_front_end_restores(voices, monkeypatch, name):
    monkeypatch.setattr(finetuned, "train", lambda *_, **__: None)
    told = briefing(spec=f"canaries:{name}", train=voices[:600])
    tuned, speech = TunedAsr(told, TINY_WHISPER, steps=1), Speech(np.pad(voices[700].samples(), 3200))
    (frames,) = tuned.frames([told.channel.release(speech, np.random.default_rng(0))])
    loudness = frames.flatten(1).mean(dim=1)[-len(speech.samples) // 320 :]
    assert loudness[14:-14].mean() > loudness[2:6].mean() + 0.3


def test_it_is_never_validated_on_its_training_speech(voices):
    assert validation.validation_set(briefing(train=voices[:600])) == ([], [])
