"""Kokoro, a speech synthesiser with 82 million weights. eSpeak NG tells it how words are pronounced."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from speechleak.audio.releases import Array, Waveform
from speechleak.base import models
from speechleak.base.errors import SpeechleakError, some
from speechleak.base.storage import read_text
from speechleak.metrics.languages import is_english, without_region

MODEL = "onnx-community/Kokoro-82M-v1.0-ONNX"
_RATE_HZ = 24_000
_STYLE_SHAPE = (510, 256)
_ESPEAK_NAMES = {"zh": "cmn", "no": "nb"}
# Kokoro's nearest sounds to those that it lacks. Marks that it lacks are dropped.
_NEAREST = str.maketrans("ħʕʏɭɫɬɦʀʐʑʉɵɘɶɞɱɮʙʍg", "hʔylllhʁʒʒuoəœœmʒbwɡ")


class SynthesiserMissingError(SpeechleakError):
    """The extra, the model or its voices cannot be had. The message is a clause, to be part of a sentence."""


@dataclass(frozen=True)
class Voice:
    """A blend of two of Kokoro's own voices."""

    first: str
    second: str
    share: float
    """Of the first."""

    @property
    def name(self) -> str:
        return f"{self.first}-{self.second}-{round(100 * self.share)}"


class Synthesiser:
    def __init__(self, language: str, voices: Iterable[Voice]) -> None:
        if not find_spec("piper_tts"):
            raise SynthesiserMissingError("speechleak's extra [synthesis] is not installed")
        # The voices come first, so that the large model is not downloaded in vain.
        names = sorted({name for voice in voices for name in (voice.first, voice.second)})
        self._styles = dict(zip(names, map(_styles, _voice_files(names)), strict=True))
        import onnxruntime
        from piper_tts.phonemize_espeak import EspeakPhonemizer

        self.language, self._espeak = language, EspeakPhonemizer()
        tokenizer, weights = _download(["tokenizer.json", "onnx/model.onnx"])
        self._tokens = json.loads(read_text(tokenizer))["model"]["vocab"]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Several voices speak at once, which scales better.
        self._model = onnxruntime.InferenceSession(weights, options)

    def pronunciation(self, word: str, *, british: bool = False) -> str:
        """In the phonetic alphabet. Only one thread at a time may ask."""
        plain = without_region(self.language)
        english = ["en" if british else "en-us"] * is_english(plain)
        for name in (*english, self.language.lower(), _ESPEAK_NAMES.get(plain, plain)):
            try:
                sentences = self._espeak.phonemize(name, word)
            except RuntimeError:
                continue
            sounds = "".join(map("".join, sentences)).translate(_NEAREST)
            if known := "".join(sound for sound in sounds if sound in self._tokens).strip():
                return known
        raise SynthesiserMissingError(f"eSpeak NG cannot pronounce '{word}' in the language {self.language}")

    def say(self, pronunciation: str, voice: Voice, speed: float) -> Waveform:
        tokens = [self._tokens[sound] for sound in pronunciation][: _STYLE_SHAPE[0] - 1]
        # A voice has a style for each length of text.
        first, second = (self._styles[name][len(tokens)] for name in (voice.first, voice.second))
        inputs = {
            "input_ids": np.array([[0, *tokens, 0]], np.int64),
            "style": (voice.share * first + (1 - voice.share) * second)[None],
            "speed": np.array([speed], np.float32),
        }
        return Waveform(self._model.run(None, inputs)[0][0], _RATE_HZ)


def _voice_files(names: list[str]) -> list[Path]:
    if folder := os.environ.get("SPEECHLEAK_VOICES"):
        return [Path(folder).expanduser() / f"{name}.bin" for name in names]
    return _download([f"voices/{name}.bin" for name in names])


def _styles(path: Path) -> Array:
    try:
        return np.fromfile(path, "<f4").reshape(_STYLE_SHAPE)
    except (OSError, ValueError) as error:
        raise SynthesiserMissingError(f"SPEECHLEAK_VOICES has no usable voice file {path.name}") from error


def _download(names: list[str]) -> list[Path]:
    try:
        folder = models.download(MODEL, names)
        # A name that matches no file is no error to the hub, so each must be seen to exist.
        for name in names:
            (folder / name).stat()
    except Exception as error:
        hint = "; SPEECHLEAK_VOICES can name a folder of voice files" * names[0].startswith("voices")
        raise SynthesiserMissingError(f"{some(names, 2)} of {MODEL} cannot be downloaded{hint}") from error
    return [folder / name for name in names]
