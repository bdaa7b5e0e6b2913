from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechleak import SpeechleakError, Study
from speechleak.base.sweeps import curves_among, grid_of


@pytest.mark.parametrize(
    ("spec", "settings"),
    [
        ("resample:300/500/800", ["resample:300", "resample:500", "resample:800"]),
        (" smooth: 0.25s / 500 ", ["smooth:250", "smooth:500"]),
        ("resample:200..2000", [f"resample:{hz}" for hz in (200, 360, 630, 1100, 2000)]),
        ("resample:2kHz..1kHz+shred:100", None),
        ("cepstrum:2..4", ["cepstrum:2", "cepstrum:3", "cepstrum:4"]),
        ("my:mix,share=0..1", [f"my:mix,share={share}" for share in (0, 0.25, 0.5, 0.75, 1)]),
        ("my:noise,snr=-20..20,n=3", [f"my:noise,n=3,snr={db}" for db in (-20, -10, 0, 10, 20)]),
        ("bandstop:200/300-8000", ["bandstop:200-8000", "bandstop:300-8000"]),
        ("lowpass:300/400,order=2/4", [f"lowpass:{hz},order={n}" for hz in (300, 400) for n in (2, 4)]),
        (
            "run:x -b {6/12}k -af volume=1/2 {in} {out}",
            [f"run:x -b {k}k -af volume=1/2 {{in}} {{out}}" for k in (6, 12)],
        ),
        ("x -af volume=1/2 {in} {out}", ["run:x -af volume=1/2 {in} {out}"]),
        ("folder:2026/05", ["folder:2026/05"]),
        ("my:f,ratio='1/2'", ["my:f,ratio='1/2'"]),
    ],
)
def test_lists_and_ranges_stand_for_their_settings(spec, settings):
    study = Study(obfuscation=spec)
    assert study.shown == (settings or [f"resample:{hz}+shred:100" for hz in (1000, 1250, 1500, 1750, 2000)])
    assert Study(**study.settings()).shown == study.shown


def test_a_value_that_names_a_file_is_no_list():
    Path("2026/05").mkdir(parents=True)
    assert Study(obfuscation="my:f,data=2026/05").shown == ["my:f,data=2026/05"]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("resample:500..2kHz", "one unit"),
        ("resample:500..500", "two different"),
        ("resample:20..2000", "under 100"),
        ("lowpass:200..400,order=2..8", "several ranges"),
        ("resample:300/", "not a number"),
        ("my:f," + ",".join(f"a{n}=1/2/3" for n in range(30)), "over the limit"),
    ],
)
def test_a_sweep_that_makes_no_sense_is_refused(spec, cause):
    with pytest.raises(SpeechleakError, match=cause):
        Study(obfuscation=spec)


@given(st.integers(-5000, 5000), st.integers(1, 50_000), st.sampled_from([1, 100]))
def test_a_grid_rises_from_one_end_to_the_other(low, span, scale):
    ends = [end if scale == 1 else end / scale for end in (low, low + span)]
    values = [float(spec.partition("=")[2]) for spec in grid_of("m:f,x={}..{}".format(*ends))]
    assert [values[0], values[-1]] == ends
    assert values == sorted(values)


def test_only_settings_that_differ_in_one_number_form_a_curve():
    texts = [
        "my:a1",
        "my:a2",
        "my:f,hz=1000",
        "my:f,hz=200",
        "my:g,hz=300",
        "smooth:125",
        "smooth:250+melbands:8",
    ]
    (curve,) = curves_among(texts)
    assert curve.values == {"my:f,hz=200": 200, "my:f,hz=1000": 1000}
