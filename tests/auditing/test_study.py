from pathlib import Path

import pytest
from helpers import cli

from speechleak import SpeechleakError, Study


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ('atacker = "convnet"', "Did you mean 'attacker'"),
        ('attacker = "convent"', "Did you mean 'convnet'"),
        ('attacker = "asr,decoder=open"', "Did you mean 'decode'"),
        ('effort = "standart"', "Did you mean 'standard'"),
        ('modality = "chian:200"', "Did you mean 'chain'"), ('modality = "chain:0.2"', "milliseconds"),
        ('modality = "chain:200,length=500"', "2 to 40"), ("seed = 'x'", "seed"), ("snr = 10", "go together"),
        ("max_leak = 0.2", "mean 20"), ("obfuscation = []", "at least 1"),
        ('corpus = "C:\\data"', "single quotes"),
        ("format = 2", "upgrade"), ("", "empty"),
        ("cluster = 'tcp://127.0.0.1:1'", "--allow-code"),
        ('attacker = [{ name = "asr", train = "x" }]', "Unknown key 'train'"),
    ],
)  # fmt: skip
def test_a_mistake_in_a_study_file_is_named(text, hint):
    Path("s.toml").write_text(text)
    with pytest.raises(SpeechleakError) as refusal:
        Study.read("s.toml")
    assert "s.toml" in str(refusal.value)
    assert hint in str(refusal.value)


def test_a_study_file_reads_as_people_type_it(tmp_path):
    (tmp_path / "work/my data/digits").mkdir(parents=True)
    (tmp_path / "work/s.toml").write_bytes(
        b"\xef\xbb\xbfCorpora = 'my data\\digits'\r\nskip-bad = true\r\n"
        b"Effort = 'Quick'\r\nwords = [0, 1]\r\n"
        b"attackers = ['convnet', { name = 'asr-tuned', train-corpus = 'fsdd' }]\r\n"
    )
    assert Study.read("work/s.toml").settings() == Study(
        corpus=(tmp_path / "work/my data/digits").resolve(), skip_bad=True, effort="quick", words=["0", "1"],
        attacker=["convnet", {"name": "asr-tuned", "train_corpus": ["fsdd"]}],
    ).settings()  # fmt: skip


@pytest.mark.parametrize(
    "line",
    [
        'obfuscation = "trap:f"',
        'obfuscation = "shred:100+run:touch ran {in} {out}"',
        'attacker = "unshred+trap:A"',
    ],
)
def test_a_study_file_runs_code_only_when_allowed(line):
    Path("trap.py").write_text("open('ran', 'w')")
    Path("s.toml").write_text(line)
    assert "--allow-code" in cli("audit", "s.toml", status=2)
    assert not Path("ran").exists()
    assert Study.read("s.toml", allow_code=True).code
