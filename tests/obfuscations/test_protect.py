import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from helpers import (
    capped,
    cli,
    command,
    wait_for,
    write,
    write_csv,
)

import speechleak
from speechleak import SpeechleakError, obfuscate
from speechleak.audio.releases import values
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.survey import survey
from speechleak.obfuscations.protect import obfuscate_files


@pytest.mark.parametrize(
    "spec", ["shred:1000", "resample:16000", "drop:keep=1000,every=2000", "shred:100,scope=word"]
)
def test_obfuscate_refuses_where_nothing_can_change(tmp_path, speech, spec):
    write(tmp_path / "in.wav", speech[:8000])
    assert "in.wav" in cli("obfuscate", spec, "in.wav", "out.wav", status=2)
    assert os.listdir(tmp_path) == ["in.wav"]  # noqa: PTH208


def test_shuffles_are_secret_without_a_seed_and_differ_by_file_with_one(tmp_path, speech):
    for name in ("a.wav", "deep/b é.WAV"):
        write(tmp_path / "in" / name, speech, format="WAV")
    for out, options in (("s1", ["--seed", 1]), ("s2", ["--seed", 1]), ("r1", []), ("r2", [])):
        cli("obfuscate", "shred:100", "in", out, *options)
    a = {
        out: soundfile.read(tmp_path / out / "a.wav", dtype="float32")[0]
        for out in ("in", "s1", "s2", "r1", "r2")
    }
    assert np.array_equal(a["s1"], a["s2"])
    assert np.array_equal(a["s1"], obfuscate("shred:100", a["in"], 16000, seed=1, name="a.wav").samples)
    assert np.array_equal(np.sort(a["r1"]), np.sort(a["in"]))
    assert not np.array_equal(a["r1"], a["r2"])
    assert not np.array_equal(a["s1"], soundfile.read(tmp_path / "s1/deep/b é.WAV", dtype="float32")[0])


def test_a_folder_gets_releases_and_nothing_else(tmp_path, speech):
    (tmp_path / "in").mkdir()
    with soundfile.SoundFile(tmp_path / "in/tagged.flac", "w", 16000, 1) as file:
        file.title = "Alice's PIN"
        file.write(speech)
    write(tmp_path / "in/lossy.mp3", speech)
    (tmp_path / "in/notes.txt").write_text("the PIN is 1234")
    (tmp_path / "in/phone.m4a").write_bytes(b"\0\0\0 ftypM4A " * 20)
    assert "phone.m4a" in cli("obfuscate", "resample:800", "in", "out", status=2)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["lossy.wav", "tagged.flac"]
    assert b"Alice" not in (tmp_path / "out/tagged.flac").read_bytes()


def test_the_input_is_never_overwritten(tmp_path, speech):
    before = write(tmp_path / "in/a.wav", speech).read_bytes()
    (tmp_path / "link.wav").symlink_to(tmp_path / "in/a.wav")
    for source, target in [
        ("in/a.wav", "in/a.wav"),
        ("in/a.wav", "link.wav"),
        ("in/a.wav", "in"),
        ("in", "in/sub"),
        ("in", "."),
    ]:
        assert "never overwritten" in cli("obfuscate", "shred:100", source, target, status=2)
    assert (tmp_path / "in/a.wav").read_bytes() == before


def test_a_smoothed_release_holds_its_frames_and_settings_only(tmp_path, speech):
    write(tmp_path / "a.wav", speech, subtype="FLOAT")
    assert "a.npz" in cli("obfuscate", "smooth:250", "a.wav", "out/a.wav", status=2)
    cli("obfuscate", "smooth:250", "a.wav", "a.npz")
    with np.load(tmp_path / "a.npz", allow_pickle=False) as stored:
        assert set(stored) == {"power", "rate_hz", "memory", "obfuscation", "format"}
    assert np.array_equal(
        speechleak.read_release("a.npz").power, obfuscate("smooth:250", speech, 16000).power
    )


@pytest.mark.parametrize(
    "spec", ["smooth:250", "resample:500,filter=hann", "resample:800", "shred:100,scope=5s"]
)
def test_a_streamed_file_equals_its_release_in_memory(tmp_path, speech, spec):
    samples = soundfile.read(write(tmp_path / "a.wav", np.tile(speech, 9), 44100), dtype="float32")[0]
    (written,), _ = obfuscate_files(spec, tmp_path / "a.wav", tmp_path / "out", seed=1)
    in_memory = obfuscate(spec, samples, 44100, seed=1, name="a.wav")
    assert np.array_equal(values(speechleak.read_release(written)), values(in_memory))


def test_the_clean_control_and_a_shuffle_of_next_to_nothing_are_no_release(speech):
    in_silence = np.pad(speech[3000:9000], (16000, 30000))
    for spec, samples in [
        ("none", speech), ("shred:1000", speech[:16001]), ("shred:1000", in_silence),
        ("drop:keep=1000,every=2000", speech[:16001]),
    ]:  # fmt: skip
        with pytest.raises(SpeechleakError, match=r"hides nothing|nothing is hidden|no shuffle"):
            obfuscate(spec, samples, 16000)
    for seed in range(20):
        assert (
            speech[:32000].tobytes()
            not in obfuscate("shred:1000", speech[:32001], 16000, seed=seed).samples.tobytes()
        )


@pytest.mark.parametrize("spec", ["mcadams:0.8", "canaries:inverted", "resample:800,filter=none"])
@pytest.mark.parametrize("rate", [44100, 48000])
def test_what_is_applied_at_another_rate_is_what_was_audited(speech, spec, rate, recwarn):
    wide = soxr.resample(speech, 16000, rate)
    audited = obfuscate(spec, soxr.resample(wide, rate, 16000), 16000)
    whistle = 0.2 * np.sin(2 * np.pi * 12_345 * np.arange(len(wide)) / rate)
    applied = obfuscate(spec, wide + whistle * np.hanning(len(wide)), rate)
    if audited.rate_hz == 16000:
        assert (applied.rate_hz, len(applied.samples)) == (rate, len(wide))
        assert "above 8 kHz was removed" in str(recwarn.pop().message)
    expected = soxr.resample(audited.samples, audited.rate_hz, applied.rate_hz)[: len(applied.samples) - 9]
    assert np.corrcoef(expected, applied.samples[: len(expected)])[0, 1] > 0.95


def test_a_release_that_keeps_what_no_audit_hears_says_so(speech):
    write(Path("in.wav"), speech, 48000)
    done = subprocess.run(
        command("obfuscate", "shred:100", "in.wav", "out.wav"), capture_output=True, text=True, check=True
    )
    assert done.stderr.startswith("Note: Audits hear nothing above 8 kHz")


@pytest.mark.parametrize("gain", [2**4, 2**-20])
def test_floats_of_any_level_are_neither_clipped_nor_rounded_away(speech, gain):
    write(Path("in.wav"), speech * gain, subtype="FLOAT")
    obfuscate_files("resample:800", Path("in.wav"), Path("out.wav"))
    expected = obfuscate("resample:800", speech, 16000).samples
    for found in (soundfile.read("out.wav")[0], obfuscate("resample:800", speech * gain, 16000).samples):
        np.testing.assert_allclose(found / gain, expected, atol=2e-4)
    with pytest.raises(SpeechleakError, match="cannot hold"):
        obfuscate_files("resample:800", Path("in.wav"), Path("out.flac"))
    corpus = open_corpus(write_csv(Path("m.csv"), [{"path": "in.wav", "speaker": "a", "text": "1"}]))
    assert 0.2 < np.abs(survey(corpus)[0].utterances[0].samples()).max() <= 1


def test_arrays_of_any_type_give_the_same_release_or_a_clear_error(speech):
    import torch

    pcm = (speech * 32767).astype(np.int16)
    expected = obfuscate("resample:800", pcm, 16000).samples
    for same in (pcm.tolist(), pcm.astype(np.int64), torch.tensor(pcm / 32768, requires_grad=True)):
        assert np.array_equal(obfuscate("resample:800", same, 16000).samples, expected)
    for unclear in (pcm.astype(np.float32), pcm.astype(np.int64) << 8):
        with pytest.raises(SpeechleakError, match="±1"):
            obfuscate("resample:800", unclear, 16000)
    with pytest.raises(SpeechleakError, match=r"Waveform\(samples, rate_hz\)"):
        speechleak.unshred(speech, 100)
    assert len(speechleak.unshred(speechleak.Waveform(same, 16000), 100).samples) == len(speech)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without telling it")
def test_termination_leaves_no_clean_speech_and_no_half_written_file(speech, tmp_path, monkeypatch):
    write(Path("in.wav"), speech)
    Path("temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    Path("slow.sh").write_text("touch started; exec sleep 60")
    with subprocess.Popen(
        command("obfuscate", "run:sh slow.sh {in} {out}", "in.wav", "out/a.wav")
    ) as process:
        wait_for(Path("started").exists)
        assert list(Path("temp").rglob("in.wav"))
        process.terminate()
    assert (process.returncode, [*Path("temp").iterdir(), *Path().glob("out/*")]) == (143, [])


def test_a_disk_that_fills_at_the_very_end_of_a_flac_is_an_error(speech):
    write(Path("in.wav"), speech)
    cli("obfuscate", "reverse:100", "in.wav", "whole.flac")
    full = capped("RLIMIT_FSIZE", Path("whole.flac").stat().st_size - 20)
    assert "disk full" in cli("obfuscate", "reverse:100", "in.wav", "out/a.flac", status=2, **full)
    assert not list(Path("out").iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such names")
def test_names_that_are_not_utf_8_are_released_like_any_other(speech):
    name = Path(os.fsdecode(b"d\xe9j\xe0/caf\xe9.wav"))
    (Path("in") / name).parent.mkdir(parents=True)
    write(Path("a.wav"), speech).rename(Path("in") / name)
    cli("obfuscate", "shred:100", "in", "out", "--seed", 1)
    assert len(speechleak.read_release(Path("out") / name).samples) == len(speech)
