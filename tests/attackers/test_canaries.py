import pytest
from helpers import CHAIN, figure, verdict

import speechleak


@pytest.mark.slow
def test_canaries_that_hide_nothing_leak(small_corpus):
    harmless = [f"canaries:{name}" for name in ("quieter", "inverted", "delayed", "backwards")]
    others = ["smooth:250", "resample:800", "my_methods:band_energies"]
    audit = speechleak.audit(
        corpus=small_corpus,
        attacker="convnet,steps=150",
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
    forms = [f"canaries:{name}" for name in ("ultrasonic", "after_a_beep", "as_frames", "complex_spectrum")]
    audit = speechleak.audit(
        corpus=small_corpus,
        attacker="convnet,steps=120",
        modality="single",
        obfuscation=[*forms, "probes:codes"],
    )
    leaks = {cell.obfuscation: run["leak"].value for cell, run in audit.runs.items()}
    assert min(leaks.values()) > 75, leaks


@pytest.mark.slow
def test_only_a_release_with_next_to_nothing_in_it_gets_no_leak_found(wide_corpus, standard_effort, tmp_path):
    standard_effort(60)
    (tmp_path / "little.py").write_text(
        "import speechleak\n"
        "one_sample = lambda x, *_: x[:1] + 0.5\n"
        "one_number = lambda x, *_: speechleak.Features([[1]], 1)\n"
        "slow = lambda x, *_: speechleak.Waveform(0 * x[::1000] + 0.5, 16)\n"
    )
    hiding = ["canaries:noise", *(f"little:{name}" for name in ("one_sample", "one_number", "slow"))]
    audit = speechleak.audit(
        corpus=wide_corpus,
        attacker=["mfcc-dnn", "convnet"],
        modality="recorded",
        obfuscation=[*hiding, "canaries:inverted"],
    )
    assert {found.obfuscation for found in audit.verdicts if found.verdict == "no leak found"} == set(hiding)
    assert "did not converge" in verdict(audit, "canaries:noise").reason
