import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soxr
from helpers import needs_ffmpeg, write, write_csv

import speechleak
from speechleak import SpeechleakError
from speechleak.audio.files import read_chunks
from speechleak.audio.opus import with_exact_positions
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


@needs_ffmpeg
def test_opus_with_uneven_positions_streams_whole_in_little_memory(tmp_path, speech):
    write(tmp_path / "a.wav", np.resize(speech, 40 * 48000), 48000)
    uneven = "asetpts=PTS+60*mod(floor(T)\\,2)"
    encode = ["ffmpeg", "-i", "a.wav", "-ac", "2", "-af", uneven, "-b:a", "500k", "-vbr", "off", "a.opus"]
    subprocess.run(encode, check=True, capture_output=True)
    with with_exact_positions(tmp_path / "a.opus") as source:
        assert source != tmp_path / "a.opus"
    (tmp_path / "a.opus").touch()
    tracemalloc.start()
    first_second = next(read_chunks(tmp_path / "a.opus", 0, 1))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < (tmp_path / "a.opus").stat().st_size / 2
    whole = speechleak.read_release("a.opus")
    assert whole.seconds == pytest.approx(40, abs=0.01)
    np.testing.assert_allclose(whole.samples[:48000], first_second.samples.mean(axis=1))
