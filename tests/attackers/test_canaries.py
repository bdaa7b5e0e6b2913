from pathlib import Path

import pytest
from helpers import CHAIN, figure, verdict, write_csv

import speechleak
from speechleak.corpora.sources import open_corpus

pytestmark = pytest.mark.usefixtures("small_samples")


@pytest.mark.slow
def test_canaries_that_hide_nothing_leak(small_corpus):
    harmless = [f"canaries:{name}" for name in ("inverted", "delayed", "backwards")]
    others = ["resample:800", "my_methods:band_energies"]
    audit = speechleak.audit(
        corpus=small_corpus,
        attacker="convnet,steps=45",
        modality=["single", CHAIN],
        obfuscation=[*harmless, *others],
    )
    for modality in ("single", CHAIN):
        for canary in harmless:
            assert figure(audit, "leak", obfuscation=canary, modality=modality).value > 75, (canary, modality)
        assert {verdict(audit, other, modality).verdict for other in others} == {"leaks"}
    assert "order leaks too" in verdict(audit, "canaries:backwards", CHAIN).reason


@pytest.mark.slow
def test_speech_in_an_unusual_form_is_not_taken_for_hidden(small_corpus):
    forms = [f"canaries:{name}" for name in ("ultrasonic", "as_frames", "complex_spectrum")]
    audit = speechleak.audit(
        corpus=small_corpus,
        attacker="convnet,steps=30",
        modality="single",
        obfuscation=[*forms, "probes:codes"],
    )
    leaks = {cell.obfuscation: run["leak"].value for cell, run in audit.runs.items()}
    assert min(leaks.values()) > 75, leaks


@pytest.mark.slow
def test_only_a_release_with_next_to_nothing_in_it_gets_no_leak_found(wide_corpus, standard_effort, tmp_path):
    standard_effort(10)
    (tmp_path / "little.py").write_text(
        "import speechleak\n"
        "one_sample = lambda x, *_: x[:1] + 0.5\n"
        "one_number = lambda x, *_: speechleak.Features([[1]], 1)\n"
        "slow = lambda x, *_: speechleak.Waveform(0 * x[::1000] + 0.5, 16)\n"
    )
    hiding = ["canaries:noise", *(f"little:{name}" for name in ("one_number", "slow"))]
    audit = speechleak.audit(
        corpus=wide_corpus,
        attacker=["mfcc-dnn", "convnet"],
        modality="recorded",
        obfuscation=[*hiding, "little:one_sample", "canaries:inverted"],
    )
    assert {found.obfuscation for found in audit.verdicts if found.verdict == "no leak found"} == set(hiding)
    assert "did not converge" in verdict(audit, "canaries:noise").reason
    assert "cannot read" in verdict(audit, "little:one_sample").reason


@pytest.mark.slow
def test_no_bound_is_given_on_speech_that_is_only_hidden_in_plain_sight(wide_corpus, standard_effort):
    standard_effort(20)
    undone = [
        f"canaries:{name}"
        for name in ("looped_jammer", "projected", "scrambled", "shuffled", "opposite_phase")
    ]
    unread = ["canaries:reused_key", "canaries:scrambled_by_content"]
    audit = speechleak.audit(
        corpus=wide_corpus,
        attacker=["convnet", "unshred+convnet"],
        modality="recorded",
        obfuscation=[*undone, *unread, "canaries:fresh_key", "canaries:one_level"],
    )
    for spec in undone:
        assert verdict(audit, spec).strongest["leak"].value > 80, spec
    assert figure(audit, "leak", obfuscation="canaries:shuffled", attacker="unshred+convnet").value > 80
    for spec in unread:
        assert verdict(audit, spec).verdict != "no leak found"
        assert verdict(audit, spec).leak_at_most is None
    assert "treat it as leaking unless a secret key" in verdict(audit, "canaries:reused_key").reason
    keyed, faint = verdict(audit, "canaries:fresh_key"), verdict(audit, "canaries:one_level")
    assert (keyed.verdict, "sound and secret" in keyed.reason) == ("no leak found", True)
    assert faint.leak_at_most < 50


@pytest.mark.slow
def test_a_bound_from_few_speakers_is_never_below_what_many_find(data, standard_effort):
    standard_effort(80)
    corpus = open_corpus(data / "gsc4")
    few = sorted({u.speaker for u in corpus.utterances if u.split == "train"})[:14]
    rows = [
        {"path": u.path, "speaker": u.speaker, "text": u.text, "split": u.split}
        for u in corpus.utterances
        if u.split != "train" or u.speaker in few
    ]
    settings = {"attacker": "convnet", "modality": "recorded", "obfuscation": "resample:500"}
    small, full = (
        verdict(speechleak.audit(corpus=source, **settings), "resample:500")
        for source in (write_csv(Path("few.csv"), rows), data / "gsc4")
    )
    assert full.strongest["leak"].value > small.strongest["leak"].ci_high
    assert (small.leak_at_most, "too little speech" in small.reason) == (None, True)
    assert full.leak_at_most > full.strongest["leak"].value
