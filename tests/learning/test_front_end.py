import librosa
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from speechleak import Features, SpeechleakError, Waveform, obfuscate
from speechleak.learning.batches import Batch, in_batches
from speechleak.learning.feature_augmentation import augment_features
from speechleak.learning.front_end import FrontEnd
from speechleak.restorers.pairs import Pair

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available(), *["mps"] * torch.backends.mps.is_available()]


KINDS = {
    "none": lambda samples: Waveform(samples, 16000),
    **{
        spec: lambda samples, spec=spec: obfuscate(spec, samples, 16000)
        for spec in ("resample:320", "resample:500", "resample:4000", "smooth:250", "melbands:8")
    },
    "energies": lambda samples: Features(np.square(samples[: len(samples) // 40 * 40]).reshape(-1, 40), 400),
    "codes": lambda samples: Features(np.argsort(samples[: len(samples) // 200])[:, None] % 7, 80),
    "a rate of its own": lambda samples: Features(samples[:120].reshape(-1, 4), 30 * 16000 / len(samples)),
}


lengths = st.lists(st.integers(200, 30_000), min_size=2, max_size=4)


def clips(speech, lengths):
    """Of very different levels."""
    return [speech[2000 : 2000 + length] / 1000**number for number, length in enumerate(lengths)]


def fitted(speech, release_of):
    pairs = [Pair(part, release_of(part)) for part in np.array_split(speech, 3)]
    return FrontEnd.for_pairs(pairs[:2], pairs[2:])


@pytest.fixture(scope="module")
def front_ends(speech):
    """Each in its plainest view."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("speechleak.learning.front_end._best", lambda *_: 0)
        return {kind: fitted(speech, release_of) for kind, release_of in KINDS.items()}


def test_releases_of_changing_kind_are_refused(speech):
    with pytest.raises(SpeechleakError, match="one kind"):
        FrontEnd.for_pairs(*([Pair(speech, Features(np.ones((9, width)), 10))] for width in (3, 4)))


@pytest.mark.parametrize("device", DEVICES)
@given(lengths=lengths, kind=st.sampled_from(list(KINDS)))
def test_features_depend_on_neither_their_batch_nor_the_device(speech, front_ends, device, lengths, kind):
    releases = list(map(KINDS[kind], clips(speech, lengths)))
    front_end = front_ends[kind]
    together, counts = front_end.features(releases, device).padded()
    for release, row, count in zip(releases, together.cpu().numpy(), counts, strict=True):
        np.testing.assert_allclose(row[:count], front_end(release), atol=5e-3)
        assert count == pytest.approx(50 * release.seconds, abs=1.2)
        assert not row[count:].any()


@pytest.mark.parametrize("device", DEVICES)
def test_batched_levels_are_librosas(speech, device):
    recordings = clips(speech, [9000, 20_001])
    found = Batch.of(recordings, device).power(400, 160, 400).mel(80).levels(80).rows()
    for samples, levels in zip(recordings, found, strict=True):
        mel = librosa.feature.melspectrogram(y=samples, sr=16000, n_fft=400, hop_length=160, n_mels=80)
        expected = librosa.power_to_db(mel, ref=np.max, amin=1e-30).T + 80
        np.testing.assert_allclose(levels.cpu(), expected, atol=0.05)


@given(lengths=lengths, kind=st.sampled_from(list(KINDS)), seed=st.integers(0, 99))
def test_augmentation_alters_features_but_not_beyond_recognition(speech, front_ends, lengths, kind, seed):
    front_end = front_ends[kind]
    features = front_end.features(list(map(KINDS[kind], clips(speech, lengths))), "cpu")
    before = features.values.clone()
    altered = augment_features(features, front_end.view.analysis, np.random.default_rng(seed))
    assert torch.equal(features.values, before)
    np.testing.assert_allclose(altered.lengths, features.lengths, rtol=0.17, atol=1)
    assert not torch.equal(altered.rows()[0], features.rows()[0])
    for new, old in zip(altered.rows(), features.rows(), strict=True):
        assert float(new.mean()) == pytest.approx(float(old.mean()), abs=0.7)


@pytest.mark.parametrize("kind", KINDS)
def test_features_stay_on_the_models_device(speech, front_ends, kind):
    """Like a GPU, the device `meta` refuses to mix with the host's tensors; and every machine has it."""
    releases = list(map(KINDS[kind], clips(speech, [900, 9000])))
    front_end = front_ends[kind]
    features = augment_features(
        front_end.features(releases, "meta"), front_end.view.analysis, np.random.default_rng(0)
    )
    assert all(part.is_meta for part in features.padded())


def test_one_long_recording_does_not_pad_all_the_short_ones():
    releases = [Waveform(np.zeros(length), 100) for length in [100] * 50 + [12_000] + [100] * 500]
    batches = list(in_batches(releases))
    assert [release for batch in batches for release in batch] == releases
    assert sum(len(batch) * max(r.seconds for r in batch) for batch in batches) < 1.5 * 670
