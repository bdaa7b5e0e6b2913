import librosa
import numpy as np
import pytest

import speechleak
from speechleak import Waveform
from speechleak.attackers.mfcc_dnn import Classifier, statistics


def test_the_dnn_has_the_papers_size_and_librosas_mfccs(speech):
    assert sum(weights.numel() for weights in Classifier(26, 10).parameters()) == 37_770
    mfccs = librosa.feature.mfcc(
        y=speech, sr=16000, n_mfcc=13, n_fft=512, win_length=400, hop_length=200, window="hamming"
    )
    np.testing.assert_allclose(
        statistics(Waveform(speech, 16000))[0], [*mfccs.mean(1), *mfccs.var(1)], rtol=1e-3, atol=1e-2
    )


@pytest.mark.slow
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
