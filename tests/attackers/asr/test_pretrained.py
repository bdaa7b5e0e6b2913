import json

import numpy as np
import pytest
import torch
from helpers import TINY_WHISPER, WAV2VEC2, briefing, figure

import speechleak
from speechleak import Intercept, SpeechleakError, Waveform
from speechleak.attackers.asr.models import hub
from speechleak.attackers.asr.models.whisper import Whisper
from speechleak.attackers.asr.models.whisper_decoding import Decoder, _loops
from speechleak.attackers.asr.pretrained import Asr
from speechleak.attackers.registry import AttackerSpec
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.trials import Chain, Recorded, make_trials
from speechleak.metrics.vocabulary import Vocabulary


@pytest.mark.parametrize("model", [TINY_WHISPER, WAV2VEC2])
@pytest.mark.slow
def test_read_speech_is_transcribed(data, model):
    utterances = open_corpus(data / "librispeech/dev-clean").utterances[::20]
    intercepts = [Intercept(Waveform(u.samples(), 16000), 0, Recorded()) for u in utterances]
    guesses = Asr(briefing(Vocabulary(None)), model).guess(intercepts)
    assert (
        speechleak.score(
            [u.text for u in utterances], [ranked[0].text for ranked in guesses], words="all"
        ).wer.value
        < 12
    )


@pytest.mark.parametrize("model", [TINY_WHISPER, WAV2VEC2])
@pytest.mark.slow
def test_bound_decoding_ranks_strings_of_the_known_length(voices, model):
    clear = [u for u in voices if u.speaker in ("v01", "v02")]
    trials = make_trials(clear, Chain(150, 4), 0)[::5] + make_trials(clear, Chain(150, 2), 0)[:3]
    vocabulary = Vocabulary((*Vocabulary().words, "zeppelin", "sixteen"))
    intercepts = [Intercept(Waveform(t.speech().samples, 16000), len(t.words), t.modality) for t in trials]
    guesses = Asr(briefing(vocabulary), model).guess(intercepts)
    for trial, ranked in zip(trials, guesses, strict=True):
        assert len({each.text for each in ranked}) == len(ranked) >= 8
        assert {len(each.text.split()) for each in ranked} == {len(trial.words)}
    assert (
        speechleak.score(
            [" ".join(t.words) for t in trials], [ranked[0].text for ranked in guesses]
        ).drer.value
        < 15
    )


def test_our_whisper_steps_equal_those_of_transformers(speech):
    from transformers import WhisperFeatureExtractor, WhisperModel

    folder = hub.model_folder(TINY_WHISPER)
    whisper, reference = Whisper(folder).eval(), WhisperModel.from_pretrained(folder)
    mel = WhisperFeatureExtractor.from_pretrained(folder)(
        speech, sampling_rate=16000, return_tensors="pt"
    ).input_features
    ours = whisper.acoustics([Waveform(speech, 16000)])[0].numpy().reshape(-1, 80)[3:-3]
    theirs = mel[0].T[3 : 3 + len(ours)].numpy()
    np.testing.assert_allclose(ours - ours.max(), theirs - theirs.max(), atol=1e-3)
    tokens = torch.tensor([[*whisper.opening, 472, 732]])
    with torch.no_grad():
        states = whisper.encode(mel.transpose(1, 2).reshape(1, -1, 160))[-1]
        torch.testing.assert_close(states, reference.encoder(mel).last_hidden_state, atol=1e-3, rtol=0)
        decoder = Decoder(whisper.decoder, states)
        stepped = torch.cat([decoder.advance(tokens[:, :-1]), decoder.advance(tokens[:, -1:])], dim=1)
        expected = reference.decoder(input_ids=tokens, encoder_hidden_states=states).last_hidden_state
    torch.testing.assert_close(stepped, expected, atol=1e-2, rtol=0)


def test_loops_are_cut_but_a_repeated_digit_is_not():
    assert _loops([7, *[1, 2] * 6])
    assert _loops([1, 2, 3, 4, 5, 6, 7] * 2)
    assert not _loops([3, 5, 5, 5, 5, 5, 5])
    assert not _loops([1, 2, 3, 4, 9, 1, 2, 3, 4])


def test_audio_beyond_whispers_window_is_not_dropped(voices):
    said = [u for u in voices if u.speaker == "v01"]
    late = [np.pad(u.samples(), (0, 5000)) for u in said[12:18:2]]
    samples = np.concatenate([said[6].samples(), np.zeros(32 * 16000, np.float32), *late])
    ((guess,),) = Asr(briefing(), TINY_WHISPER).guess([Intercept(Waveform(samples, 16000), 4, Recorded())])
    assert Vocabulary().normalise(guess.text)[-2:] == ("seven", "eight")


def test_a_model_that_cannot_be_had_fails_before_any_training(small_corpus, empty_cache):
    with pytest.raises(SpeechleakError, match="Cannot download the model 'not a/model'"):
        speechleak.audit(corpus=small_corpus, attacker=["mfcc-dnn", "asr,model=not a/model"])
    assert not (empty_cache / "models").exists()


@pytest.mark.slow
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


@pytest.mark.parametrize(
    ("kind", "options", "tokenizer", "cause"),
    [
        ("Wav2Vec2Model", {}, True, "no trained CTC head"), ("Wav2Vec2ForCTC", {}, False, "no tokenizer"),
        ("Wav2Vec2ForCTC", {"add_adapter": True}, True, "adapter"),
        ("Wav2Vec2ForCTC", {}, True, "lacks the weights"),
    ],
)  # fmt: skip
def test_a_checkpoint_is_never_run_with_random_or_missing_parts(tmp_path, kind, options, tokenizer, cause):
    import transformers

    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16, "conv_dim": [8] * 7}
    config = transformers.Wav2Vec2Config(num_hidden_layers=1, **sizes, **options)
    getattr(transformers, kind)(config).save_pretrained(tmp_path / "model")
    config.num_hidden_layers = 2
    config.save_pretrained(tmp_path / "model")
    if tokenizer:
        (tmp_path / "model/vocab.json").write_text('{"<pad>": 0, "|": 1, "A": 2}')
    with pytest.raises(SpeechleakError, match=cause):
        Asr(briefing(), "model")


@pytest.fixture
def own_whisper(tmp_path):
    for path in hub.model_folder(TINY_WHISPER).iterdir():
        (tmp_path / path.name).symlink_to(path)
    return tmp_path


def test_a_whisper_with_only_its_tokenizers_parts_reads_text_alike(own_whisper):
    whole = Whisper(own_whisper)
    (own_whisper / "tokenizer.json").unlink()
    parts = Whisper(own_whisper)
    assert (parts.opening, parts._tokens(" zwölf 12.")) == (whole.opening, whole._tokens(" zwölf 12."))


@pytest.mark.parametrize(
    ("change", "cause"), [({"decoder_layers": 5}, "lacks the weights"), ({"d_model": 192}, "does not fit")]
)
def test_a_whisper_is_never_run_with_random_parts(own_whisper, change, cause):
    changed = hub.config(own_whisper) | change
    (own_whisper / "config.json").unlink()
    (own_whisper / "config.json").write_text(json.dumps(changed))
    with pytest.raises(SpeechleakError, match=cause):
        Whisper(own_whisper)


def test_whisper_is_told_the_language_and_an_english_model_makes_way():
    recogniser = Asr(briefing(Vocabulary.of(None, language="de")), TINY_WHISPER).recogniser
    assert "<|de|>" in map(recogniser.tokenizer.id_to_token, recogniser.opening)
    kind = AttackerSpec.parse("asr").kind
    assert [kind.in_language(code).model for code in ("en-GB", "de")] == [
        "openai/whisper-base.en",
        "openai/whisper-base",
    ]
    with pytest.raises(speechleak.SpeechleakError, match="does not know the language 'tet'"):
        speechleak.audit(attacker=f"asr,model={TINY_WHISPER}", language="tet")
