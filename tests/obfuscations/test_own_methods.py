import sys

import pytest
from helpers import needs_ffmpeg

from speechleak import SpeechleakError, Study, obfuscate
from speechleak.auditing.planning.plan import Plan


@needs_ffmpeg
def test_a_codec_runs_as_a_program_and_reports_its_bit_rate(speech):
    release = obfuscate("run:ffmpeg -i {in} -c:a libopus -b:a 6k {out}.opus", speech, 16000)
    assert release.seconds == pytest.approx(len(speech) / 16000, abs=0.05)
    assert 4000 < release.bits_per_second < 12_000


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("sys.exit('no licence')", "no licence"), ("pass", "does not exist"), ("time.sleep(9)", "timed out"),
        ("soundfile.write(sys.argv[2], [0.0] * 999, 8000)", "silence"),
    ],
)  # fmt: skip
def test_a_programs_failure_is_an_error_not_privacy(tmp_path, speech, code, cause):
    (tmp_path / "device.py").write_text(f"import sys, time, soundfile\n{code}")
    with pytest.raises(SpeechleakError, match=cause):
        obfuscate(f"run,timeout=3:'{sys.executable}' device.py {{in}} {{out}} ; touch shell", speech, 16000)
    assert not (tmp_path / "shell").exists()


@pytest.mark.parametrize("name", ["nan", "nothing", "fails"])
def test_a_functions_failure_is_an_error_not_privacy(tmp_path, speech, name):
    (tmp_path / "faulty.py").write_text(
        "nan = lambda x, *_: x * float('nan')\nnothing = lambda *_: None\nfails = lambda *_: 1 / 0"
    )
    with pytest.raises(SpeechleakError, match=f"faulty:{name} failed"):
        obfuscate(f"faulty:{name}", speech, 16000)


def test_only_a_slow_function_has_its_releases_reused_and_the_answer_is_kept(
    tmp_path, small_corpus, empty_cache
):
    (tmp_path / "timed.py").write_text(
        "import os, time\n"
        "quick = lambda x, *_: -x\n"
        "slow = lambda x, *_: time.sleep(0.05 * (not os.path.exists('hurry'))) or -x"
    )
    study = Study(corpus=small_corpus, attacker="convnet", obfuscation=["timed:quick", "timed:slow"])
    for _ in range(2):
        plan = Plan(study)
        assert [str(each) for each, channel in plan.channels.items() if channel.obfuscation.costly] == [
            "timed:slow"
        ]
        assert any("timed:slow is slow" in note for note in plan.notes)
        (tmp_path / "hurry").touch()
