"""Silero's detector of speech. It is run by ONNX Runtime, so it needs no PyTorch."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array
from speechleak.base.errors import SpeechleakError

FRAME = 512
"""Samples at 16 kHz that get one probability."""
_CONTEXT = 64


def model_file() -> Path:
    package = find_spec("silero_vad")
    if not (package and package.origin and find_spec("onnxruntime")):
        raise SpeechleakError("Detecting speech needs Silero: install speechleak with its extra [mute].")
    return Path(package.origin).parent / "data" / "silero_vad.onnx"


@cache
def _model() -> Any:
    path = model_file()
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


class SpeechDetector:
    """Listens to one stream. Only the last piece may end within a frame."""

    def __init__(self, channels: int) -> None:
        self._state = np.zeros((2, channels, 128), np.float32)
        self._before = np.zeros((_CONTEXT, channels), np.float32)

    def __call__(self, samples: Array) -> Array:
        """For each frame, the probability of speech in the channel where it is highest."""
        whole = spectra.pad(samples.reshape(len(samples), -1), 0, -len(samples) % FRAME)
        heard = np.concatenate([self._before, whole])
        self._before, found = heard[-_CONTEXT:], []
        for frame in spectra.sliding(heard, _CONTEXT + FRAME, FRAME):
            inputs = {
                "input": np.ascontiguousarray(frame),
                "state": self._state,
                "sr": np.array(RATE_HZ, np.int64),
            }
            probabilities, self._state = _model().run(None, inputs)
            found.append(probabilities.max())
        return np.array(found)
