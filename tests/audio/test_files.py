import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from helpers import cli, needs_ffmpeg, write, write_csv
from hypothesis import given
from hypothesis import strategies as st

import speechleak
from speechleak import SpeechleakError
from speechleak.audio.files import read_spans, read_whole
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.survey import survey


@pytest.mark.parametrize(
    ("name", "rate", "options"),
    [
        *(("a.wav", 48000, {"subtype": subtype}) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32",
        "FLOAT", "ULAW")),
        ("a.wav", 96000, {"format": "RF64"}), ("a.flac", 44100, {}), ("a.ogg", 22050, {}),
        ("a.mp3", 32000, {}),
        ("a.sph", 8000, {"format": "NIST"}),
    ],
)  # fmt: skip
def test_every_format_gives_the_same_speech(tmp_path, speech, name, rate, options):
    resampled = soxr.resample(speech, 16000, rate)
    write(tmp_path / name, np.stack([resampled, np.zeros_like(resampled)], axis=1), rate, **options)
    corpus = open_corpus(write_csv(tmp_path / "m.csv", [{"path": name, "speaker": "a", "text": "1"}]))
    (utterance,), heard = survey(corpus)[0].utterances, survey(corpus, channel=1)[0].utterances[0].samples()
    assert np.corrcoef(utterance.samples()[: len(speech) - 9], speech[:-9])[0, 1] > 0.9
    assert heard.std() == pytest.approx(2 * utterance.samples().std(), rel=0.05)


def test_all_bad_files_are_named_at_once_or_skipped_and_listed(own_corpus, speech):
    folder = own_corpus / "one"
    (folder / "x_empty.wav").touch()
    (folder / "x_phone.m4a").write_bytes(b"\0\0\0 ftypM4A " * 20)
    write(folder / "x_silent.wav", np.zeros(8000))
    write(folder / "x_nan.wav", np.append(speech, np.nan), subtype="FLOAT")
    write(folder / "x_short.wav", speech[3000:3100])
    write(folder / "x_long.wav", np.resize(speech, 121 * 16000))
    for name in (
        "x_cut.wav",
        "x_cut2.flac",
        "x_cut3.ogg",
        "x_cut4.mp3",
        "x_cut5.sph",
        "x_cut6.rf64",
        "x_cut7.w64",
    ):
        whole = write(folder / name, speech, format="NIST" if name.endswith("sph") else None).read_bytes()
        (folder / name).write_bytes(whole[: 2 * len(whole) // 3])
    bad = [path.name for path in folder.glob("x_*")]
    study = speechleak.Study(
        corpus=own_corpus, attacker="probes:Deaf", modality="recorded", obfuscation="shred:100"
    )
    with pytest.raises(SpeechleakError) as refusal:
        speechleak.audit(study)
    speechleak.audit(study, skip_bad=True, out="out")
    for name in bad:
        assert name in str(refusal.value)
        assert name in Path("out/report.html").read_text(encoding="utf-8")


def encoded(name, samples, *options, rate=16000, piped=False):
    write(Path("source.wav"), samples, rate)
    command = ["ffmpeg", "-v", "error", "-i", "source.wav", *options, "-" if piped else name]
    data = subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL).stdout
    if piped:
        Path(name).write_bytes(data)
    return Path(name)


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "options", "piped"),
    [
        ("a.mp3", "-q:a 0 -write_xing 0", False), ("a.m4a", "", False), ("a.webm", "", False),
        ("a.flac", "-f flac", True), ("a.wav", "-f wav", True), ("a.ogg", "-ac 8", False),
        ("a.opus", "-af asetpts=PTS+20*mod(floor(T)\\,2)", False), ("a.wav", "-c:a adpcm_ima_wav", False),
    ],
)  # fmt: skip
def test_what_recorders_write_is_read_whole(speech, name, options, piped):
    samples = np.concatenate([speech, np.zeros(80_000, np.float32), speech])
    found = speechleak.read_release(encoded(name, samples, *options.split(), piped=piped))
    assert (found.rate_hz, found.seconds) == (16000, pytest.approx(len(samples) / 16000, abs=0.15))
    assert found.samples[-len(speech) :].std() > 0.1 * speech.std()


@needs_ffmpeg
@pytest.mark.parametrize("name", ["a.ogg", "a.opus", "a.mp3", "a.flac"])
def test_joined_files_are_read_to_the_end(speech, name):
    Path("both" + name).write_bytes(
        encoded("1" + name, speech).read_bytes() + encoded("2" + name, speech).read_bytes()
    )
    assert speechleak.read_release("both" + name).seconds == pytest.approx(len(speech) / 8000, abs=0.3)


@needs_ffmpeg
@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "opus", "mp3", "m4a", "webm", "aiff", "caf", "w64"])
@pytest.mark.parametrize("share", [0.5, 0.9])
def test_a_cut_file_is_an_error_not_a_shorter_recording(speech, suffix, share):
    whole = encoded(f"a.{suffix}", speech).read_bytes()
    Path(f"cut.{suffix}").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(SpeechleakError, match="truncated"):
        speechleak.read_release(f"cut.{suffix}")


@needs_ffmpeg
@pytest.mark.parametrize("suffix", ["flac", "ogg", "opus"])
def test_damage_in_the_middle_is_an_error(speech, suffix):
    data = bytearray(encoded(f"a.{suffix}", np.tile(speech, 3)).read_bytes())
    data[len(data) // 2 : len(data) // 2 + 300] = bytes(300)
    Path(f"bad.{suffix}").write_bytes(data)
    with pytest.raises(SpeechleakError, match=r"damaged|gap"):
        speechleak.read_release(f"bad.{suffix}")


GUANO = b"guan\x1d\0\0\0GUANO|Loc Position: 52.1 4.3\n\0"


@pytest.mark.parametrize(
    "tags", [b"", GUANO, GUANO[:-9], b"note\2\0\0\0hi" + GUANO, b"TAG" + b"secret".ljust(125)]
)
@pytest.mark.parametrize("stated", [None, 0, 4096, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_gives_all_its_samples_and_no_tag_whatever_size_its_header_states(speech, stated, tags):
    data = bytearray(write(Path("a.wav"), np.column_stack([speech, speech])).read_bytes())
    if stated is not None:
        data[40:44] = stated.to_bytes(4, "little")
    Path("b.wav").write_bytes(data + tags)
    assert np.array_equal(read_whole(Path("b.wav")).samples, soundfile.read("a.wav", dtype="float32")[0])


def test_sphere_files_get_true_messages(speech):
    whole = write(Path("a.sph"), np.column_stack([speech, speech]), format="NIST").read_bytes()
    Path("cut.sph").write_bytes(whole[: 3 * len(whole) // 4])
    header = re.sub(rb"sample_coding -s3 pcm", b"sample_coding -s26 pcm,embedded-shorten-v2.00", whole[:1024])
    Path("packed.sph").write_bytes(header[:1024] + whole[1024:9000])
    for name, cause in (("cut.sph", "truncated"), ("packed.sph", "shorten")):
        with pytest.raises(SpeechleakError, match=cause):
            speechleak.read_release(name)


def test_a_playlist_is_no_recording(speech):
    write(Path("other.wav"), speech)
    Path("list.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(SpeechleakError, match="not audio"):
        speechleak.read_release("list.wav")


@given(st.lists(st.tuples(st.floats(0, 25), st.none() | st.floats(0.01, 12)), min_size=1, max_size=5))
def test_spans_are_exact(long_recording, spans):
    path, samples = long_recording
    spans = sorted(((start, length and start + length) for start, length in spans), key=lambda span: span[0])
    for (start, end), found in zip(spans, read_spans(path, spans), strict=True):
        if round(start * 16000) >= len(samples) or (end or 0) > 20.1:
            assert "before the span does" in str(found)
        else:
            assert np.array_equal(found.samples, samples[round(start * 16000) : end and round(end * 16000)])


@pytest.fixture(scope="module")
def long_recording(speech, tmp_path_factory):
    path = write(tmp_path_factory.mktemp("long") / "a.flac", np.resize(speech, 20 * 16000))
    return path, soundfile.read(path, dtype="float32")[0]


def test_a_long_list_of_faults_is_cut_short(own_corpus):
    for number in range(300):
        (own_corpus / f"one/x_{number}.wav").touch()
    for printed in (cli("audit", "--corpus", own_corpus, status=2), cli("corpus", "info", own_corpus)):
        assert "300 in all" in printed
        assert printed.count("is empty") == 10


def test_every_flac_of_a_real_corpus_is_read(data):
    assert survey(open_corpus(data / "gsc4"))[1] == []
