import librosa
import numpy as np
import pytest
import scipy.signal
from helpers import tone
from hypothesis import given
from hypothesis import strategies as st

from speechleak import SpeechleakError, Waveform, obfuscate
from speechleak.audio.releases import join, values
from speechleak.corpora.trials import Speech
from speechleak.obfuscations.method import Context
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.obfuscations.resample import Resample

STREAMED = [
    "smooth:125", "melbands:6", "resample:800", "resample:500,filter=hann", "resample:320,filter=none",
    "shred:100,scope=0.5s", "reverse:70", "drop:keep=30,every=110", "mcadams:0.8",
    "resample:800+shred:50,scope=1s", "thirdoctave:125", "thirdoctave:1000", "cepstrum:5", "lowpass:300",
    "bandstop:300-3000", "reverse:pauses", "mute", "mute,margin=700,cut=yes,threshold=0.99",
    "smooth:125+melbands:29", "melbands:29+smooth:125",
]  # fmt: skip


def test_they_match_the_authors_code_and_torchaudio(data):
    reference = np.load(data.parent / "reference" / "obfuscation.npz")
    audio = reference["audio"]
    found = {f"smooth_{tau}": obfuscate(f"smooth:{tau}", audio, 16000).power for tau in (125, 250, 375, 500)}
    for rate in (800, 500, 320):
        pieces = Resample(rate, "hann").unrounded(iter([Waveform(audio, 16000)]))
        found[f"resample_hann_{rate}"] = np.concatenate(list(pieces))
    for name, ours in found.items():
        np.testing.assert_allclose(ours, reference[name], rtol=0, atol=1e-4 * np.abs(reference[name]).max())


@given(length=st.integers(1, 130_000), tau=st.sampled_from([12.5, 25, 125, 375, 5000]))
def test_smoothing_follows_its_definition(speech, length, tau):
    samples, step = np.resize(speech[3000:], length), int(tau / 12.5)
    stft = librosa.stft(
        np.pad(samples, 256), n_fft=512, win_length=400, hop_length=200, window="hamming", center=False
    )
    a = np.exp(-1 / step)
    expected = scipy.signal.lfilter([1 - a], [1, -a], np.abs(stft.T) ** 2, axis=0)[::step]
    np.testing.assert_allclose(
        obfuscate(f"smooth:{tau}", samples, 16000).power, expected, atol=1e-5 * expected.max()
    )


def test_filters_let_through_what_their_names_say():
    levels = {
        name: 20
        * np.log10(
            obfuscate(f"resample:800,filter={name}", tone(440), 16000).samples[100:-100].std() / 0.3536 + 1e-9
        )
        for name in ("steep", "hann", "none")
    }
    assert levels["steep"] < -80
    assert levels["hann"] == pytest.approx(-14, abs=1)
    assert levels["none"] == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("name", ["steep", "hann", "none"])
@pytest.mark.parametrize("rate", [8000, 22050, 44100])
def test_resampling_keeps_a_low_tone_in_16_bits(name, rate):
    release = obfuscate(f"resample:800,filter={name}", tone(50, rate=rate), rate)
    assert (release.rate_hz, len(release.samples)) == (800, 800)
    np.testing.assert_allclose(release.samples[50:-50], tone(50, rate=800)[50:-50], atol=0.02)
    assert (release.samples * 2**15 % 1 == 0).all()


@given(length=st.integers(200, 4000), seed=st.integers(0, 99))
def test_shredding_keeps_every_sample_in_whole_blocks_and_always_changes_the_order(length, seed):
    shredded = obfuscate("shred:10", np.arange(length, dtype=np.float32), 16000, seed=seed).samples
    assert sorted(shredded) == list(range(length)) != shredded.tolist()
    assert (shredded[1:][np.diff(shredded) != 1] % 160 == 0).all()


def test_the_short_block_is_shuffled_like_the_rest():
    places = {
        obfuscate("shred:10", np.arange(500.0), 16000, seed=seed).samples.argmax() for seed in range(40)
    }
    assert len(places) == 4


def test_a_scope_bounds_the_shuffle():
    ramp = np.arange(40_000, dtype=np.float32)
    assert (obfuscate("shred:100,scope=1s", ramp, 16000).samples // 16000 == ramp // 16000).all()
    speech = Speech(ramp, ((0.5, 1.0), (1.5, 2.5)))
    moved = (
        Obfuscation.parse("shred:100,scope=word").release(speech, np.random.default_rng(0)).samples != ramp
    )
    assert moved[8000:16000].any()
    assert not moved[:8000].any()
    assert not moved[16000:24000].any()


def test_the_comparison_methods_do_what_they_say(speech):
    ramp = np.arange(5, dtype=np.float32)
    assert obfuscate("reverse:2", ramp, 1000).samples.tolist() == [1, 0, 3, 2, 4]
    assert obfuscate("drop:keep=2,every=3", ramp + 1, 1000).samples.tolist() == [1, 2, 0, 4, 5]
    assert obfuscate("melbands:5", speech, 16000).power.shape == (len(speech) // 200 + 1, 5)
    pole = 0.99 * np.exp(2j)
    vowel = scipy.signal.lfilter(
        [1], np.poly([pole, pole.conjugate()]), np.random.default_rng(0).normal(size=16000)
    )
    angles, power = scipy.signal.welch(obfuscate("mcadams:0.8", vowel / 100, 16000).samples, 2 * np.pi)
    assert angles[power.argmax()] == pytest.approx(2**0.8, abs=0.04)


@pytest.mark.parametrize("spec", STREAMED)
def test_a_stream_gives_the_same_release_however_it_is_cut(speech, spec):
    def release(pieces):
        chunks = (Waveform(piece, 16000) for piece in pieces)
        return values(join(Obfuscation.parse(spec).stream(chunks, Context(lambda: np.random.default_rng(1)))))

    long = np.tile(speech, 3)
    whole = release([long])
    cuts = np.sort(np.random.default_rng(0).integers(1, len(long), 12))
    assert np.array_equal(release(np.split(long, cuts)), whole)


@pytest.mark.parametrize("spec", [*STREAMED, "shred:100", "splice", "my_methods:ring"])
def test_every_channel_is_treated_alike_with_one_shuffle(speech, spec):
    both = values(obfuscate(spec, np.stack([speech, speech], axis=1), 16000))
    assert both.shape[1] == 2
    np.testing.assert_allclose(both[:, 0], both[:, 1], atol=1e-4 * np.abs(both).max())


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        (" Shred:0.1s, scope=5000ms", "shred:100,scope=5s"), ("resample:0.8kHz,filter=steep", "resample:800"),
        ("smooth:125.0", "smooth:125"), ("resample:800 + shred:100", "resample:800+shred:100"),
        ("drop:every=1s,keep=100", "drop:keep=100,every=1000"), ("none", "none"),
        ("sox {in} {out} gain +3", "run:sox {in} {out} gain +3"),
        ("shred:100+a.b:c,x=1", "shred:100+a.b:c,x=1"),
    ],
)  # fmt: skip
def test_specs_have_one_spelling(typed, written):
    parsed = Obfuscation.parse(typed)
    assert str(parsed) == written
    assert Obfuscation.parse(parsed.describe(full=True)) == parsed


@pytest.mark.parametrize(
    ("spec", "hint"),
    [
        ("smoth:125", "'smooth'"), ("shred:100,scoep=word", "'scope'"), ("resample:800,filter=han", "'hann'"),
        ("smooth:125msec", "unit"), ("smooth:0.25", "mean 250"), ("resample:8", "8000"), ("shred:0", "range"),
        ("smooth", "needs a value"), ("smooth:12,5", "decimal point"), ("smooth:125+shred:100", "last"),
        ("shred:100,scope=5", "unit"), ("smooth:nan", "not a number"), ("run:sox {in}", "{out}"),
        ("bandstop:8000-300", "lower and upper"), ("lowpass:8", "hertz"), ("reverse:pause", "'pauses'"),
        ("thirdoctave:0.125", "mean 125"), ("mute,threshold=50", "probability"),
        ("cepstrum:5+melbands:3", "last"),
    ],
)  # fmt: skip
def test_a_mistyped_spec_is_questioned(spec, hint):
    with pytest.raises(SpeechleakError) as refusal:
        Obfuscation.parse(spec)
    assert hint in str(refusal.value)
