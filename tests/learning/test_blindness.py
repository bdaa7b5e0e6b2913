from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from speechleak import Speech
from speechleak.audio.writing import release_suffix, write_release
from speechleak.learning import views
from speechleak.learning.blindness.check import visibility
from speechleak.learning.front_end import FrontEnd
from speechleak.obfuscations.channel import Channel
from speechleak.obfuscations.pipeline import Obfuscation

BLIND = {"unread", "partly read", "unexplained"}


@pytest.fixture(autouse=True)
def _without_restorers(monkeypatch):
    """The check must hold for methods that no restorer undoes."""
    monkeypatch.setattr(views, "_inversions", lambda *_: [])
    monkeypatch.setattr(views.Offset, "fit", lambda *_: None)


def checked(spec, utterances):
    channel = Channel(Obfuscation.parse(spec))
    return visibility(channel, utterances, FrontEnd.fit(channel, utterances[::2], utterances[1::2], 0), 0)


@pytest.mark.parametrize(
    "spec",
    [
        "canaries:reused_key", "canaries:looped_jammer", "canaries:scrambled",
        "canaries:scrambled_by_content", "mute+canaries:reused_key",
        "methods:compressed", "methods:jammer_from_anywhere",
        "methods:short_key", "methods:in_the_lowest_bit",
        "methods:running_sum", "methods:both_shares", "methods:key_in_front", "methods:few_keys",
        "methods:chaotic_mask", "methods:as_text", "methods:zero_crossings", "methods:cosine_transform",
    ],
)  # fmt: skip
def test_speech_that_the_features_do_not_follow_is_noticed(voices, spec):
    assert checked(spec, voices) in BLIND


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("smooth:500", "read"), ("resample:100", "read"), ("resample:500", "read"),
        ("canaries:one_level", "read"), ("mute", "read"),
        ("methods:envelope_in_noise", "read"), ("methods:rounded_low_pass", "read"),
        ("canaries:noise", "independent"), ("canaries:fresh_key", "keyed"),
        ("methods:own_randomness", "like noise"),
    ],
)  # fmt: skip
def test_a_method_that_really_discards_speech_is_not_called_unreadable(voices, spec, expected):
    assert checked(spec, voices) == expected


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("canaries:reused_key", BLIND), ("canaries:scrambled_by_content", BLIND),
        ("methods:compressed", BLIND),
        ("resample:500", {"read"}), ("smooth:125", {"read"}), ("canaries:noise", {"like noise"}),
    ],
)  # fmt: skip
def test_a_folder_is_compared_with_its_recordings(voices, spec, expected):
    utterances = [replace(u, name=f"{number}.wav") for number, u in enumerate(voices[::7])]
    rng = np.random.default_rng(0)
    for each in utterances:
        release = Obfuscation.parse(spec).release(Speech(each.samples()), rng)
        write_release(Path("released", each.name).with_suffix(release_suffix(release, ".wav")), [release])
    assert checked("folder:released", utterances) in expected
