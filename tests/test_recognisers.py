from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import TINY_WHISPER, figure

import speechleak
from speechleak import Briefing, Intercept, SpeechleakError, Waveform, obfuscate
from speechleak.attackers.asr.data import TuningData
from speechleak.attackers.asr.finetuned import TunedAsr
from speechleak.attackers.asr.models import hub
from speechleak.attackers.asr.models.whisper import Whisper
from speechleak.attackers.asr.models.whisper_decoding import Decoder, _loops
from speechleak.attackers.asr.pretrained import Asr
from speechleak.audio.resynthesis import audible
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.trials import Chain, Recorded, make_trials
from speechleak.metrics.vocabulary import Vocabulary
from speechleak.obfuscations.channel import Channel
from speechleak.obfuscations.pipeline import Obfuscation

WAV2VEC2 = "facebook/wav2vec2-base-960h"


def briefing(vocabulary=None, spec="none", train=(), validation=(), **more):
    channel = Channel(Obfuscation.parse(spec))
    return Briefing(vocabulary or Vocabulary(), channel, train, validation, "quick", 0, **more)


@pytest.mark.parametrize("model", [TINY_WHISPER, WAV2VEC2])
def test_read_speech_is_transcribed(data, model):
    utterances = open_corpus(data / "librispeech/dev-clean").utterances[::20]
    intercepts = [Intercept(Waveform(u.samples(), 16000), 0, Recorded()) for u in utterances]
    guesses = Asr(briefing(Vocabulary(None)), model).guess(intercepts)
    assert (
        speechleak.score(
            [u.text for u in utterances], [ranked[0] for ranked in guesses], words="all"
        ).wer.value
        < 12
    )


@pytest.mark.parametrize("model", [TINY_WHISPER, WAV2VEC2])
def test_bound_decoding_ranks_strings_of_the_known_length(voices, model):
    clear = [u for u in voices if u.speaker in ("flite-rms-100", "flite-slt-100")]
    trials = make_trials(clear, Chain(150, 4), 0)[::8] + make_trials(clear, Chain(150, 2), 0)[:3]
    vocabulary = Vocabulary((*Vocabulary().words, "zeppelin", "sixteen"))
    intercepts = [Intercept(Waveform(t.speech().samples, 16000), len(t.words), t.modality) for t in trials]
    guesses = Asr(briefing(vocabulary), model).guess(intercepts)
    for trial, ranked in zip(trials, guesses, strict=True):
        assert len(set(ranked)) == len(ranked) >= 8
        assert {len(text.split()) for text in ranked} == {len(trial.words)}
    assert (
        speechleak.score([" ".join(t.words) for t in trials], [ranked[0] for ranked in guesses]).drer.value
        < 15
    )


def test_our_whisper_steps_equal_those_of_transformers(speech):
    from transformers import WhisperFeatureExtractor

    folder = hub.model_folder(TINY_WHISPER)
    whisper = Whisper(folder).eval()
    mel = WhisperFeatureExtractor.from_pretrained(folder)(
        speech, sampling_rate=16000, return_tensors="pt"
    ).input_features
    ours = whisper.acoustics([Waveform(speech, 16000)])[0].numpy().reshape(-1, 80)[3:-3]
    theirs = mel[0].T[3 : 3 + len(ours)].numpy()
    np.testing.assert_allclose(ours - ours.max(), theirs - theirs.max(), atol=1e-3)
    tokens = torch.tensor([[*whisper.opening, 472, 732]])
    with torch.no_grad():
        states = whisper.encode(mel.transpose(1, 2).reshape(1, -1, 160))[-1]
        torch.testing.assert_close(states, whisper.encoder(mel).last_hidden_state, atol=1e-3, rtol=0)
        decoder = Decoder(whisper.decoder, states)
        stepped = torch.cat([decoder.advance(tokens[:, :-1]), decoder.advance(tokens[:, -1:])], dim=1)
        expected = whisper.decoder(input_ids=tokens, encoder_hidden_states=states).last_hidden_state
    torch.testing.assert_close(stepped, expected, atol=1e-2, rtol=0)


def test_loops_are_cut_but_a_repeated_digit_is_not():
    assert _loops([7, *[1, 2] * 6])
    assert _loops([1, 2, 3, 4, 5, 6, 7] * 2)
    assert not _loops([3, 5, 5, 5, 5, 5, 5])
    assert not _loops([1, 2, 3, 4, 9, 1, 2, 3, 4])


def test_a_spectrogram_is_resynthesised_with_its_own_spectrum(speech):
    release = obfuscate("smooth:25", speech, 16000)
    again = obfuscate("smooth:25", audible(release), 16000).power[: len(release.power)]
    assert np.corrcoef(np.cbrt(again).ravel(), np.cbrt(release.power).ravel())[0, 1] > 0.9


def test_audio_beyond_whispers_window_is_not_dropped(voices):
    said = [u for u in voices if u.speaker == "flite-rms-100"]
    samples = np.concatenate(
        [said[9].samples(), np.zeros(32 * 16000, np.float32), *(u.samples() for u in said[18:27:3])]
    )
    ((guess,),) = Asr(briefing(), TINY_WHISPER).guess([Intercept(Waveform(samples, 16000), 4, Recorded())])
    assert Vocabulary().normalise(guess)[-2:] == ("seven", "eight")


@pytest.mark.parametrize(
    ("model", "spec", "steps"),
    [(TINY_WHISPER, "smooth:125", 10), (TINY_WHISPER, "shred:100", 10), (WAV2VEC2, "smooth:125", 2)],
)
def test_tuning_lowers_the_loss_on_obfuscated_audio_and_is_cached(voices, empty_cache, model, spec, steps):
    told = briefing(spec=spec, train=voices[:600], validation=voices[600:660:3], key="key")
    tuned = TunedAsr(told, model, steps=steps)
    assert TunedAsr(told, model, steps=steps).losses == tuned.losses
    assert {path.suffix for path in (empty_cache / "models").glob("[!.]*")} == {".safetensors"}
    if steps > 2:
        assert np.mean(tuned.losses[-4:]) < np.mean(tuned.losses[:4])


@pytest.mark.parametrize(("spec", "attempts"), [("canaries:noise", 2), ("canaries:quieter", 1)])
def test_tuning_that_learns_nothing_is_tried_again_and_reported(voices, empty_cache, spec, attempts):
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


def test_a_model_that_cannot_be_had_fails_before_any_training(small_corpus, empty_cache):
    with pytest.raises(SpeechleakError, match="Cannot download the model 'not a/model'"):
        speechleak.audit(corpus=small_corpus, attacker=["mfcc-dnn", "asr,model=not a/model"])
    assert not (empty_cache / "models").exists()


def test_a_local_model_reassembles_and_pickled_weights_are_refused(small_corpus, tmp_path):
    attackers = [f"{prefix}asr,model={hub.model_folder(TINY_WHISPER)}" for prefix in ("", "unshred+")]
    audit = speechleak.audit(
        corpus=small_corpus, attacker=attackers, modality="recorded", obfuscation="shred:50"
    )
    plain, reassembled = (
        figure(audit, "drer", obfuscation="shred:50", attacker=name).value for name in attackers
    )
    assert reassembled < plain / 2
    (tmp_path / "old").mkdir()
    (tmp_path / "old/pytorch_model.bin").touch()
    with pytest.raises(SpeechleakError, match="pickled"):
        hub.model_folder("old")
