import os

import numpy as np
import pytest
import soundfile
from helpers import (
    cli,
    write,
)

import speechleak
from speechleak import obfuscate
from speechleak.audio.releases import values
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
