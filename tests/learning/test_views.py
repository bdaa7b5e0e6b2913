import pytest

from speechleak.learning.analyses import as_codes, as_numbers
from speechleak.learning.front_end import FrontEnd
from speechleak.obfuscations.channel import Channel
from speechleak.obfuscations.pipeline import Obfuscation

CANARIES = (
    "looped_jammer",
    "projected",
    "scrambled",
    "opposite_phase",
    "after_a_beep",
    "as_frames",
    "backwards",
)
OTHERS = ("muffled", "fixed_shuffle", "swapped_bytes", "slowed", "decibels_as_power")


def fitted(voices, spec):
    return FrontEnd.fit(Channel(Obfuscation.parse(spec), keeps_channels=True), voices[:900], voices[900:], 0)


@pytest.mark.parametrize(
    "spec", [*(f"canaries:{name}" for name in CANARIES), *(f"methods:{name}" for name in OTHERS)]
)
def test_some_view_gives_back_what_a_method_does_not_hide(voices, spec):
    assert fitted(voices, spec).score > (0.6 if "projected" in spec else 0.8)  # It drops half.


@pytest.mark.parametrize(
    ("spec", "analysis", "aligned"),
    [
        ("smooth:250", "SpectrogramAnalysis", True), ("resample:800", "OwnRateAnalysis", True),
        ("shred:100", "MelAnalysis", False), ("shred:100+smooth:125", "SpectrogramAnalysis", False),
        ("canaries:noise", "MelAnalysis", False), ("methods:above_16_khz", "OwnRateAnalysis", True),
    ],
)  # fmt: skip
def test_the_plainest_view_stands_where_no_other_gains(voices, spec, analysis, aligned):
    front_end = fitted(voices, spec)
    assert (front_end.view.restorers, type(front_end.view.analysis).__name__) == ((), analysis)
    assert front_end.aligned == aligned


def test_a_codecs_codes_are_read_as_such_even_where_no_view_predicts_the_speech(voices):
    assert fitted(voices, "shred:100+probes:codes").view.analysis.transform is as_codes


def test_one_rounded_level_is_read_as_a_number_since_codes_would_be_learnt_by_heart(voices):
    assert fitted(voices, "methods:rounded_level").view.analysis.transform is as_numbers


def test_a_filter_is_undone_behind_a_shuffle(voices):
    assert fitted(voices, "shred:100+methods:muffled").view.restorers
