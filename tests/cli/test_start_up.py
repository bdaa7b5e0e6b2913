import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "arguments", [["--help"], ["score", "t.txt", "t.txt"], ["obfuscate", "smooth:125", "a.wav", "a.npz"]]
)
def test_light_commands_do_not_load_pytorch(arguments, speech):
    from helpers import write

    Path("t.txt").write_text("a one two\n")
    write(Path("a.wav"), speech)
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "speechleak", *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "typer" in done.stderr
    assert " torch" not in done.stderr
