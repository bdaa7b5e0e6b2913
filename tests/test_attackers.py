from itertools import product

import librosa
import numpy as np
import pytest
import torch
from conftest import WORDS, figure, manifest_rows, verdict, write, write_csv
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import speechleak
from speechleak import Features, SpeechleakError, Waveform
from speechleak.attackers.convnet.network import WordNet
from speechleak.attackers.mfcc_dnn import Classifier, statistics
from speechleak.attackers.word_search import best_strings, likeliest_choices
from speechleak.learning import training
from speechleak.learning.batches import Batch
from speechleak.learning.front_end import FrontEnd
from speechleak.learning.optimisers import muon_and_adam

CHAIN = "chain:200,length=4"


def test_the_dnn_has_the_papers_size_and_librosas_mfccs(speech):
    assert sum(weights.numel() for weights in Classifier(26, 10).parameters()) == 37_770
    mfccs = librosa.feature.mfcc(
        y=speech, sr=16000, n_mfcc=13, n_fft=512, win_length=400, hop_length=200, window="hamming"
    )
    np.testing.assert_allclose(
        statistics(Waveform(speech, 16000))[0], [*mfccs.mean(1), *mfccs.var(1)], rtol=1e-3, atol=1e-2
    )


def test_on_real_speech_shredding_does_nothing_against_the_dnn_and_convnet_halves_its_error(data):
    audit = speechleak.audit(
        corpus=data / "gsc4",
        attacker=["mfcc-dnn", "convnet,steps=250"],
        modality=["recorded", CHAIN],
        obfuscation="shred:100",
    )
    drer = {cell[2:5]: run["drer"].value for cell, run in audit.runs.items()}
    assert drer["recorded", "none", "mfcc-dnn"] < 30
    assert drer["recorded", "shred:100", "mfcc-dnn"] == pytest.approx(
        drer["recorded", "none", "mfcc-dnn"], abs=5
    )
    for modality, obfuscation in (("recorded", "none"), ("recorded", "shred:100"), (CHAIN, "none")):
        assert drer[modality, obfuscation, "convnet,steps=250"] < drer[modality, obfuscation, "mfcc-dnn"] / 2


def test_across_real_corpora_the_common_words_are_audited(data):
    audit = speechleak.audit(
        corpus=data / "fsdd",
        train_corpus=data / "gsc4",
        attacker="mfcc-dnn",
        modality="recorded",
        obfuscation="none",
    )
    (run,) = audit.runs.values()
    assert (run.cell.train_corpus, run.vocabulary.words) == ("gsc4", ("zero", "one", "five", "eight"))
    assert (len(run.guesses), run["drer"].speakers) == (1200, 6)


def test_canaries_that_hide_nothing_leak_and_noise_does_not(small_corpus):
    harmless = [f"canaries:{name}" for name in ("quieter", "inverted", "delayed", "backwards")]
    others = ["smooth:250", "resample:800", "my_methods:band_energies"]
    audit = speechleak.audit(
        corpus=small_corpus,
        attacker="convnet,steps=150",
        modality=["single", CHAIN],
        obfuscation=[*harmless, *others, "canaries:noise"],
    )
    for modality in ("single", CHAIN):
        for canary in harmless:
            assert figure(audit, "leak", obfuscation=canary, modality=modality).value > 75, (canary, modality)
        assert {verdict(audit, other, modality).verdict for other in others} == {"leaks"}
        assert verdict(audit, "canaries:noise", modality).verdict == "inconclusive"
    assert "did not converge" in verdict(audit, "canaries:noise", CHAIN).reason
    assert "order leaks too" in verdict(audit, "canaries:backwards", CHAIN).reason


def test_speech_in_an_unusual_form_is_not_taken_for_hidden(small_corpus):
    forms = [f"canaries:{name}" for name in ("ultrasonic", "after_a_beep", "as_frames", "complex_spectrum")]
    audit = speechleak.audit(
        corpus=small_corpus,
        attacker="convnet,steps=120",
        modality="single",
        obfuscation=[*forms, "probes:codes"],
    )
    leaks = {cell.obfuscation: run["leak"].value for cell, run in audit.runs.items()}
    assert min(leaks.values()) > 75, leaks


def test_convnet_learns_other_words_from_strings_without_boundaries(own_corpus, voices):
    names, rng, rows = (
        dict(zip(WORDS, ("null", "eins", "fünf", "sechs"), strict=True)),
        np.random.default_rng(0),
        [],
    )
    for speaker in {row["speaker"] for row in manifest_rows(own_corpus)}:
        own = [u for u in voices if u.speaker == speaker and u.text in names]
        for number in range(6):
            said = [own[index] for index in rng.choice(len(own), 2 + number % 2, replace=False)]
            write(own_corpus / f"{speaker}{number}.wav", np.concatenate([u.samples() for u in said]))
            rows.append(
                {
                    "path": f"{speaker}{number}.wav",
                    "speaker": speaker,
                    "text": " ".join(names[u.text] for u in said),
                }
            )
    audit = speechleak.audit(
        corpus=write_csv(own_corpus / "m.csv", rows),
        words="null,eins,fünf",
        obfuscation="none",
        attacker=["mfcc-dnn", "convnet,steps=150"],
    )
    assert figure(audit, "leak").value > 70
    assert any("Left out: mfcc-dnn" in note for note in audit.notes)


def test_a_filter_that_only_makes_speech_quiet_is_undone(speech):
    hz = np.fft.rfftfreq(len(speech), 1 / 16000)
    muffled = Waveform(
        np.fft.irfft(np.fft.rfft(speech) / (1 + (hz / 200) ** 3), len(speech)).astype(np.float32), 16000
    )
    clean = FrontEnd.fit([speech], [Waveform(speech, 16000)])(Waveform(speech, 16000))
    restored = FrontEnd.fit([speech], [muffled])(muffled)
    assert np.corrcoef(clean[..., 24:40].ravel(), restored[..., 24:40].ravel())[0, 1] > 0.9


def test_releases_of_changing_kind_are_refused(speech):
    with pytest.raises(SpeechleakError, match="one kind"):
        FrontEnd.fit([speech] * 2, [Features(np.ones((9, 3)), 10), Features(np.ones((9, 4)), 10)])


def test_a_guess_does_not_depend_on_its_batch():
    torch.manual_seed(0)
    net = WordNet(1, 48, True, 4).eval()
    for block in net.trunk.blocks:
        nn.init.normal_(block.out.weight, std=0.1)
    short, long = (np.random.default_rng(0).uniform(0, 3, (frames, 1, 48)) for frames in (40, 131))
    alone, together = (net(*Batch.of(rows, "cpu").padded()) for rows in ([short], [short, long]))
    torch.testing.assert_close(alone[0][0, :20], together[0][0, :20], atol=1e-4, rtol=0)
    torch.testing.assert_close(alone[2][0], together[2][0], atol=1e-4, rtol=0)


@given(seed=st.integers(0, 999), count=st.integers(1, 3))
def test_the_word_search_ranks_strings_as_ctc_does(seed, count):
    spellings = [[1, 2], [3, 3], [4]]
    log_probs = torch.from_numpy(np.random.default_rng(seed).normal(0, 2, (24, 5))).log_softmax(dim=1)
    # The search wants a blank after each word. A label that copies the blank makes CTC want one too.
    extended = torch.cat([torch.full((24, 1), -1e4), log_probs[:, 1:], log_probs[:, :1]], dim=1)

    def likelihood(string):
        variants = []
        for lead, *inner in product((0, 1), repeat=1 + count):
            labels = [5] * lead
            for word, gap in zip(string, inner, strict=True):
                first, *rest = spellings[word]
                labels += [first, *([5] * gap + rest if rest else []), 5] if rest or not gap else [0]
            if 0 not in labels:
                variants.append(
                    -nn.functional.ctc_loss(
                        extended, torch.tensor(labels), (24,), (len(labels),), reduction="sum"
                    )
                )
        return float(torch.stack(variants).logsumexp(dim=0))

    expected = {string: likelihood(string) for string in product(range(3), repeat=count)}
    (best, score), *_ = best_strings(log_probs.numpy(), spellings, count)
    assert (best, score) == (max(expected, key=expected.get), pytest.approx(max(expected.values())))


def test_independent_choices_are_ranked_exactly():
    log_probs = np.random.default_rng(0).normal(size=(3, 4))
    ranked = sorted(product(range(4), repeat=3), key=lambda string: -log_probs[range(3), string].sum())
    assert likeliest_choices(log_probs) == list(map(list, ranked[:10]))


def fit(key, stop_at=None, scale=1.0):
    training.seed_torch("start")
    model = nn.ModuleDict({"blocks": nn.Sequential(nn.Linear(4, 4), nn.Dropout(0.2), nn.Linear(4, 1))})
    drawn = []

    def draw(step, rng):
        if step == stop_at:
            raise KeyboardInterrupt
        drawn.append(step)
        return torch.from_numpy(rng.normal(size=(8, 4))).float()

    def loss_of(rows):
        return scale * (model["blocks"](rows) - rows[:, :1]).pow(2).mean()

    training.train(model, muon_and_adam(model, 0.01, 0.1), draw, loss_of, steps=20, seed=1, key=key)
    return nn.utils.parameters_to_vector(model.parameters()), drawn


def test_interrupted_training_resumes_to_the_same_weights_and_is_then_cached(empty_cache, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        fit("key", stop_at=12)
    (resumed, drawn), (cached, drawn_again) = fit("key"), fit("key")
    assert (drawn, drawn_again) == (list(range(12, 20)), [])
    assert torch.equal(resumed, fit("")[0])
    assert torch.equal(resumed, cached)


def test_a_diverged_model_is_an_error():
    with pytest.raises(SpeechleakError, match="diverged"):
        fit("", scale=float("nan"))


def test_releases_with_next_to_nothing_in_them_are_audited_like_any_other(small_corpus, tmp_path):
    (tmp_path / "little.py").write_text(
        "import speechleak\n"
        "silence = lambda x, *_: 0 * x\n"
        "one_sample = lambda x, *_: x[:1]\n"
        "one_number = lambda x, *_: speechleak.Features([[0]], 1)\n"
        "slow = lambda x, *_: speechleak.Waveform(0 * x[::1000], 16)\n"
    )
    specs = [f"little:{name}" for name in ("silence", "one_sample", "one_number", "slow")]
    audit = speechleak.audit(
        corpus=small_corpus,
        attacker=["mfcc-dnn", "convnet,steps=6"],
        modality=["single", CHAIN],
        obfuscation=specs,
    )
    assert {found.verdict for found in audit.verdicts_on_methods} == {"inconclusive"}
