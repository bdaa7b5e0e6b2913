import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import capped, cli


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this cap")
def test_under_a_memory_cap_long_audio_streams_and_limits_refuse_at_once(speech, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    cap = capped("RLIMIT_DATA", 300 * 2**20)
    with soundfile.SoundFile("long.wav", "w", 16000, 1) as file:
        for _ in range(90):  # 350 MB once decoded.
            file.write(np.resize(speech, 60 * 16000))
    cli("obfuscate", "shred:100,scope=5s+resample:800", "long.wav", "out.wav", **cap)
    cli("obfuscate", "smooth:125", "long.wav", "out.npz", **cap)
    assert soundfile.info("out.wav").duration == 5400
    assert "limit of 10000" in cli("unshred", "long.wav", "back.wav", "--block", 100, status=2, **cap)
    Path("m.csv").write_text("path,speaker,text\nlong.wav,a,one two\n")
    assert "limit of 120 s" in cli("audit", "--corpus", "m.csv", status=2, **cap)
    Path("huge.toml").write_text(
        f"obfuscation = {[f'shred:{n}' for n in range(1, 400)]}\nroom = {[n / 100 for n in range(99)]}"
    )
    assert "limit of 10000" in cli("audit", "huge.toml", status=2, **cap)
