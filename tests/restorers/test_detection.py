import numpy as np
import pytest

from speechleak.obfuscations.channel import Channel
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.restorers.pairs import draw_pairs
from speechleak.restorers.unshred.detection import observed_shred


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("canaries:shuffled", "shred:125"), ("shred:37.5+canaries:quieter", "shred:37.5"),
        ("shred:50,scope=1s", "shred:50,scope=1s"), ("resample:2000+shred:200", "shred:200"),
        *((spec, None) for spec in ("none", "canaries:delayed", "resample:500", "reverse:70")),
    ],
)  # fmt: skip
def test_a_shuffle_of_blocks_is_recognised_by_what_it_does(voices, spec, expected):
    found = observed_shred(draw_pairs(voices, Channel(Obfuscation.parse(spec)), 30, np.random.default_rng(0)))
    assert (found and found.describe()) == expected
