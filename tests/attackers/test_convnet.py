from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import CHAIN, WORDS, figure, manifest_rows, write, write_csv

import speechleak
from speechleak.attackers.convnet.acoustic_model import AcousticModel
from speechleak.attackers.convnet.network import WordNet
from speechleak.auditing.planning.plan import Plan
from speechleak.corpora.sources import open_corpus
from speechleak.learning.batches import Batch

pytestmark = pytest.mark.usefixtures("small_samples")


@pytest.mark.slow
def test_on_real_speech_shredding_does_nothing_against_the_dnn_and_convnet_halves_its_error(data):
    audit = speechleak.audit(
        corpus=data / "gsc4",
        attacker=["mfcc-dnn", "convnet,steps=30"],
        modality=["recorded", CHAIN],
        obfuscation="shred:100",
    )
    drer = {cell[2:5]: run["drer"].value for cell, run in audit.runs.items()}
    assert drer["recorded", "none", "mfcc-dnn"] < 30
    assert drer["recorded", "shred:100", "mfcc-dnn"] == pytest.approx(
        drer["recorded", "none", "mfcc-dnn"], abs=5
    )
    for modality, obfuscation in (("recorded", "none"), ("recorded", "shred:100"), (CHAIN, "none")):
        assert drer[modality, obfuscation, "convnet,steps=30"] < drer[modality, obfuscation, "mfcc-dnn"] / 2


@pytest.mark.slow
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
        attacker=["mfcc-dnn", "convnet,steps=80"],
    )
    assert figure(audit, "leak").value > 70
    assert any("Left out: mfcc-dnn" in note for note in audit.notes)


def test_a_guess_does_not_depend_on_its_batch():
    model = AcousticModel()
    model.load_pretrained()
    net = WordNet(model, (1, 48), None, WORDS).eval()
    short, long = (np.random.default_rng(0).uniform(0, 3, (frames, 1, 48)) for frames in (40, 131))
    alone, together = (net(*Batch.of(rows, "cpu").padded()) for rows in ([short], [short, long]))
    torch.testing.assert_close(alone[0][0, :20], together[0][0, :20], atol=1e-4, rtol=0)
    torch.testing.assert_close(alone[2][0], together[2][0], atol=1e-4, rtol=0)


@pytest.mark.parametrize(("spec", "most"), [("none", 8), ("smooth:125", 20), ("thirdoctave:125", 35)])
def test_the_weights_that_ship_read_real_digit_strings_after_one_step(data, spec, most):
    audit = speechleak.audit(
        corpus=data / "an4", train_corpus="none", attacker="convnet,steps=1", obfuscation=spec
    )
    assert figure(audit, "drer", obfuscation=spec).value < most


@pytest.mark.slow
def test_pretraining_helps_in_another_language_and_outside_its_family(data):
    corpus = open_corpus(data / "arabic-digits")
    splits = {"s02": "train", "s05": "train", "s06": "validation", "s07": "test", "s08": "test"}
    rows = [
        {
            "path": u.path,
            "speaker": u.speaker,
            "text": u.text,
            "split": splits[u.speaker],
            "start": u.start_s,
            "end": u.end_s,
        }
        for u in corpus.utterances[::2]
        if u.speaker in splits
    ]
    attackers, spec = ["convnet,steps=40", "convnet,steps=40,without=pretraining"], "my_methods:ring"
    audit = speechleak.audit(
        corpus=write_csv(Path("few.csv"), rows), attacker=attackers, modality="recorded", obfuscation=spec
    )
    for obfuscation in ("none", spec):
        pretrained, scratch = (
            figure(audit, "drer", attacker=each, obfuscation=obfuscation).value for each in attackers
        )
        assert pretrained < scratch


@pytest.mark.slow
def test_extra_speech_is_learnt_from_and_no_tested_speaker_is_in_it(small_corpus, voices):
    rows = []
    for number in range(0, len(voices), 10):
        said = voices[number : number + 10 : 2]
        write(Path(f"talk/{number}.wav"), np.concatenate([u.samples() for u in said]))
        rows.append(
            {"path": f"{number}.wav", "speaker": said[0].speaker, "text": " ".join(u.text for u in said)}
        )
    study = speechleak.Study(
        corpus=small_corpus, attacker="convnet,steps=12", modality="single", obfuscation="none"
    )
    with_extra = study.replace(extra_speech=write_csv(Path("talk/manifest.csv"), rows))
    (job,) = Plan(with_extra).jobs
    heard = {u.speaker for u in job.briefing.extra_speech}
    assert len(heard) > 40
    assert heard.isdisjoint(trial.speaker for trial in (*job.tests[0].trials, *job.tests[0].validation))
    plain, taught = (speechleak.audit(each) for each in (study, with_extra))
    assert figure(taught, "leak").value > 90
    assert plain.verdicts[0].strongest.guesses != taught.verdicts[0].strongest.guesses
    assert any("left out of it" in note for note in taught.notes)
