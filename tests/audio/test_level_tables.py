from pathlib import Path

import numpy as np
import pytest
from helpers import cli, verdict, write

from speechleak import SpeechleakError, audit, obfuscate, read_release
from speechleak.audio.writing import write_release


def test_levels_written_as_a_table_are_read_back(speech):
    write(Path("in.wav"), speech, subtype="FLOAT")
    cli("obfuscate", "thirdoctave:125", "in.wav", "levels.csv")
    assert Path("levels.csv").read_text().startswith("time,20 Hz,25 Hz,")
    stored, made = read_release("levels.csv"), obfuscate("thirdoctave:125", speech, 16000)
    assert stored.rate_hz == 8
    np.testing.assert_allclose(stored.frames, made.frames, atol=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "0,-3.5,40\n0.125,-inf,41\n0.25,7,42",
        "time,125,250\ns,dB,dB\n0,-3.5,40\n0.125,-3.5,41\n0.25,7,42",
        "\ufeffRoof, 7\r\n\r\nZeit;125;250;\r\n0,000;-3,5;40;\r\n0,125;-3,5;41;\r\n0,250;7;42;\r\n;;;\r\n",
        "125,250,time (s),sensor\n−3.5,40,0,roof\n-3.5,41,0.125,\n7,42,0.25,roof",
        "epoch\t125\t250\n1700000000000\t-3.5\t40\n1700000000125\t-3.5\t41\n1700000000250\t7\t42\n",
        "2026-03-01T10:00:00Z, -3.5, 40\n2026-03-01T10:00:00.125Z,-3.5,41\n2026-03-01T10:00:00.25Z,7,42",
        '"t","a","b"\n"23:10:00.000","-3,5","40"\n"23:10:00.125","-3,5","41"\n"23:10:00.250","7","4.2e1"\n',
    ],
)
def test_tables_as_sensors_and_spreadsheets_write_them(text):
    Path("levels.csv").write_bytes(text.encode())
    release = read_release("levels.csv")
    assert (release.frames.tolist(), release.rate_hz) == ([[-3.5, 40], [-3.5, 41], [7, 42]], 8)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("t,a\n", "no rows"), ("", "no rows"), ("t,a\nn/a,1\n1,2\n", "not a number in line 2"),
        ("0,1,2\n1,3\n", "not a number in line 2"),
        ("0,1\n1,n/a\n", "not a number in line 2"),
        ("61.2,55\n58.0,54\n60.3,57", "times that rise"), ("0,1,,2\n1,3,4,5", "not a number in line 1"),
    ],
)  # fmt: skip
def test_a_faulty_table_is_refused_with_its_cause(text, hint):
    Path("levels.csv").write_text(text)
    with pytest.raises(SpeechleakError, match=hint):
        read_release("levels.csv")


def test_a_program_may_write_a_table(speech):
    Path("sensor.sh").write_text('printf "t,low,high\\n0,50,40\\n0.5,51,41\\n" > "$2"')
    release = obfuscate("run:sh sensor.sh {in} {out}.csv", speech, 16000)
    assert (release.frames.tolist(), release.rate_hz) == ([[50, 40], [51, 41]], 2)


def test_a_folder_may_hold_tables(small_corpus):
    for path in small_corpus.glob("*/*.wav"):
        target = Path("levels", path.relative_to(small_corpus)).with_suffix(".csv")
        write_release(target, [obfuscate("thirdoctave:125", read_release(path).samples, 16000)])
    found = audit(corpus=small_corpus, attacker="mfcc-dnn", obfuscation="folder:levels")
    assert verdict(found, "folder:levels").verdict == "leaks"
