import numpy as np
import pytest
import torch
from helpers import CHAIN, WORDS, figure, manifest_rows, write, write_csv
from torch import nn

import speechleak
from speechleak.attackers.convnet.network import WordNet
from speechleak.learning.batches import Batch


@pytest.mark.slow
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
        attacker=["mfcc-dnn", "convnet,steps=150"],
    )
    assert figure(audit, "leak").value > 70
    assert any("Left out: mfcc-dnn" in note for note in audit.notes)


def test_a_guess_does_not_depend_on_its_batch():
    torch.manual_seed(0)
    net = WordNet(1, 48, True, 4).eval()
    for block in net.trunk.blocks:
        nn.init.normal_(block.out.weight, std=0.1)
    short, long = (np.random.default_rng(0).uniform(0, 3, (frames, 1, 48)) for frames in (40, 131))
    alone, together = (net(*Batch.of(rows, "cpu").padded()) for rows in ([short], [short, long]))
    torch.testing.assert_close(alone[0][0, :20], together[0][0, :20], atol=1e-4, rtol=0)
    torch.testing.assert_close(alone[2][0], together[2][0], atol=1e-4, rtol=0)
