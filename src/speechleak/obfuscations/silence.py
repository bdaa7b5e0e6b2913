"""A method may silence some recordings. One that silences everything is broken, and would look private."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from speechleak.audio.releases import RATE_HZ, Release, is_silent
from speechleak.base.errors import SpeechleakError
from speechleak.base.seeds import rng_for
from speechleak.corpora.trials import Speech, as_one_word

# Cast to integers by mistake, only a sample at full scale would survive, and so hide the mistake.
_BELOW_FULL_SCALE = np.float32(0.99)


def first_sounding_release(
    name: str, release_of: Callable[[Speech], Release], speech: Iterable[Speech]
) -> Release:
    """Of the speech or, failing that, of a sound without speech. Refuses a method that has none."""
    rng = rng_for("silence")
    for each in speech:
        release = release_of(replace(each, samples=each.samples.clip(-_BELOW_FULL_SCALE, _BELOW_FULL_SCALE)))
        if not is_silent(release):
            return release
    moments = np.arange(3 * RATE_HZ) / RATE_HZ
    hum_and_whistle = sum(np.sin(2 * np.pi * hz * moments) for hz in (40, 5000)) / 4
    for sound in (hum_and_whistle, rng.normal(0, 0.1, len(moments)), rng.normal(0, 0.001, len(moments))):
        with suppress(SpeechleakError):  # A folder has no release of it.
            if not is_silent(release := release_of(as_one_word(np.asarray(sound, np.float32)))):
                return release
    raise SpeechleakError(
        f"{name} gives only silence or nothing, whatever it is given. That is a failure, not privacy. "
        "Samples lie between -1 and 1, so casting them to integers gives zeros."
    )
