import librosa
import numpy as np
import pytest
from helpers import tone
from hypothesis import given
from hypothesis import strategies as st

from speechleak import SpeechleakError, obfuscate
from speechleak.base.errors import SpeechleakWarning


@pytest.mark.parametrize("rate", [8000, 16000, 48000])
@pytest.mark.parametrize("step", [125, 1000])
def test_a_tone_has_its_true_level_in_its_third_octave(rate, step):
    release = obfuscate(f"thirdoctave:{step}", tone(1000, 3, rate), rate)
    assert (release.frames.shape, release.rate_hz) == ((3000 // step, 27), 1000 / step)
    assert release.frames[1, 17] == pytest.approx(10 * np.log10(0.5**2 / 2), abs=0.05)
    assert np.delete(release.frames[1], 17).max() < -45


@pytest.mark.parametrize(
    ("spec", "hz", "gain_db"),
    [
        ("lowpass:300,order=2", 300, -3), ("lowpass:300,order=2", 1200, -24.4), ("lowpass:300", 100, 0),
        ("bandstop:300-8000,order=4", 600, -24.2), ("bandstop:0.3kHz-3kHz", 6000, 0),
        ("bandstop:300-3000", 3000, -3),
    ],
)  # fmt: skip
def test_filters_have_butterworths_response_in_16_bits(spec, hz, gain_db):
    samples = obfuscate(spec, tone(hz), 16000).samples
    assert 20 * np.log10(samples[4000:].std() / tone(hz).std()) == pytest.approx(gain_db, abs=0.2)
    assert (samples * 2**15 % 1 == 0).all()


def test_the_cepstrum_is_librosas(speech):
    power = obfuscate("melbands:128", speech, 16000).power.T
    expected = librosa.feature.mfcc(S=librosa.power_to_db(power, top_db=None), n_mfcc=5).T
    np.testing.assert_allclose(obfuscate("cepstrum:5", speech, 16000).frames, expected, atol=0.01)


def test_smoothing_and_mel_bands_follow_each_other_in_either_order(speech):
    first, second = (
        obfuscate(spec, speech, 16000) for spec in ("smooth:125+melbands:29", "melbands:29+smooth:125")
    )
    assert (first.rate_hz, first.power.shape[1], first.memory) == (8, 29, pytest.approx(second.memory))
    np.testing.assert_allclose(first.power, second.power, atol=1e-4 * first.power.max())
    with pytest.raises(SpeechleakError, match="smoothed already"):
        obfuscate("smooth:125+smooth:250", speech, 16000)


@given(spec=st.sampled_from(["splice", "reverse:pauses"]), start=st.integers(0, 9000), seed=st.integers(0, 9))
def test_splicing_and_reversal_keep_every_sample_but_not_their_order(speech, spec, start, seed):
    released = obfuscate(spec, speech[start:], 16000, seed=seed).samples
    assert np.array_equal(np.sort(released), np.sort(speech[start:]))
    assert not np.array_equal(released, speech[start:])


def test_reversal_cuts_at_the_pauses_within_two_seconds():
    ramp = np.linspace(0.9, 1, 48_000, dtype=np.float32)
    ramp[8000:16_000] /= 100
    released = obfuscate("reverse:pauses", ramp, 16000).samples
    assert (np.diff(released[2000:7000]) < 0).all()
    assert released[2000:7000].min() > 0.9
    assert released[9000:15_000].max() < 0.01
    assert (released[31_999] < released[20_000]) and released[32_000] == ramp[-1]


def test_mute_removes_the_speech_and_keeps_the_rest(speech):
    scene = np.random.default_rng(0).normal(0, 0.003, 64_000 + len(speech)).astype(np.float32)
    scene[32_000:-32_000] += speech
    muted, cut, wide = (
        obfuscate(f"mute{options}", scene, 16000).samples for options in ("", ",cut=yes", ",margin=1s")
    )
    assert muted @ muted < 0.02 * (scene @ scene)
    assert np.array_equal(muted[:28_000], scene[:28_000])
    assert np.array_equal(cut, muted[muted != 0])
    assert not wide[20_000:-20_000].any()
    with pytest.warns(SpeechleakWarning, match="No speech was detected"):
        assert np.array_equal(obfuscate("mute", scene[:30_000], 16000).samples, scene[:30_000])
