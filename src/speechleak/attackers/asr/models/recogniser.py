"""What attackers need of a recogniser: release → acoustics → states → words."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from torch import Tensor, nn

from speechleak.attackers.interface import Candidate
from speechleak.audio.releases import Spectrogram, Waveform
from speechleak.base.errors import SpeechleakError, some
from speechleak.metrics.vocabulary import Words

Expected = Literal["a word", "words", "anything"]
"""What decoding may give. `anything` is a free transcript by a model that is still as it was pretrained."""


def rounded_up(frames: int) -> int:
    """To half a second, so that recordings of like length share a batch."""
    return -(-frames // 25) * 25


def check_complete(folder: Path, missing: Iterable[str]) -> None:
    """A missing weight would be left random, and the model's nonsense would look like privacy."""
    if names := sorted(missing):
        raise SpeechleakError(f"The model in {folder} lacks the weights {some(names)}.")


class Recogniser(nn.Module):
    """Acoustics are its input at 50 frames a second. A learnt mapping can stand in for them."""

    encoder: nn.Module
    longest_frames: int
    """The length of its window."""
    silence: float
    """The acoustics' value where nothing sounds."""

    def acoustics(self, releases: Sequence[Waveform | Spectrogram]) -> list[Tensor]:
        """On the model's device. The releases are all of one type."""
        raise NotImplementedError

    def padded_length(self, frames: int, expected: Expected) -> int:
        """The length to pad to. It depends on this recording alone, so its batch cannot alter the result."""
        raise NotImplementedError

    def encode(self, acoustics: Tensor, encoder: nn.Module | None = None) -> list[Tensor]:
        """Every layer's states, by its own encoder or a copy of it."""
        raise NotImplementedError

    def loss(self, states: Tensor, transcripts: Sequence[Words]) -> Tensor:
        raise NotImplementedError

    def transcribe(self, states: Tensor, seconds: Sequence[float]) -> list[Candidate]:
        raise NotImplementedError

    def choose(self, states: Tensor, vocabulary: Words, counts: Sequence[int]) -> list[list[Candidate]]:
        """For each recording, the likeliest strings of so many vocabulary words."""
        raise NotImplementedError

    def score(self, states: Tensor, vocabulary: Words | None, transcripts: Sequence[Words]) -> list[float]:
        """One recording's log-probabilities, as `choose` or, without a vocabulary, `transcribe` has them."""
        raise NotImplementedError
