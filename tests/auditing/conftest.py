import pytest
from helpers import CHAIN

from speechleak import Study


@pytest.fixture
def study(small_corpus):
    return Study(
        corpus=small_corpus,
        attacker="mfcc-dnn",
        modality=["recorded", CHAIN],
        obfuscation=["smooth:250", "shred:100"],
    )
