import numpy as np

from speechleak import obfuscate
from speechleak.audio.resynthesis import audible


def test_a_spectrogram_is_resynthesised_with_its_own_spectrum(speech):
    release = obfuscate("smooth:25", speech, 16000)
    again = obfuscate("smooth:25", audible(release), 16000).power[: len(release.power)]
    assert np.corrcoef(np.cbrt(again).ravel(), np.cbrt(release.power).ravel())[0, 1] > 0.9
