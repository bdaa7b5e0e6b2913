"""A user's function that does what `resample:800` does, but takes 50 ms a clip."""

import time

from speechleak import obfuscate


def resample(samples, rate_hz, rng):
    end = time.process_time() + 0.05
    while time.process_time() < end:
        pass
    return obfuscate("resample:800", samples, rate_hz)
