"""wav2vec 2.0 and its relatives, which spell out letters under CTC."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from speechleak.attackers.asr.models.recogniser import Expected, Recogniser, check_complete, rounded_up
from speechleak.attackers.interface import CANDIDATES, Candidate
from speechleak.attackers.word_search import CtcSearch
from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array, Spectrogram, Waveform
from speechleak.audio.resynthesis import audible
from speechleak.base.errors import SpeechleakError
from speechleak.learning.accelerators import mixed_precision
from speechleak.metrics.vocabulary import Words

_Forms = list[tuple[str, str]]
"""Each word, beside a way to say it."""
_IMPOSSIBLE = -1e4


class Ctc(Recogniser):
    longest_frames = 3000
    silence = 0.0

    def __init__(self, folder: Path) -> None:
        super().__init__()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        model, report = transformers.AutoModelForCTC.from_pretrained(
            folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, layerdrop=0
        )
        # That one serves only pretraining, and is often left out.
        check_complete(folder, (name for name in report["missing_keys"] if "masked_spec_embed" not in name))
        self.convolutions, self.head = model.base_model.feature_extractor, model.lm_head
        self.projection, self.encoder = model.base_model.feature_projection, model.base_model.encoder
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.letters = {letter.lower(): label for letter, label in self.tokenizer.get_vocab().items()}
        self.blank, self.space = (
            self.tokenizer.pad_token_id,
            self.letters[self.tokenizer.word_delimiter_token],
        )

    def acoustics(self, releases: Sequence[Waveform | Spectrogram]) -> list[Tensor]:
        """The output of the model's convolutions. They normalise over time, so each recording goes alone."""
        return list(map(self._convolved, releases))

    @torch.no_grad()
    def _convolved(self, release: Waveform | Spectrogram) -> Tensor:
        samples = spectra.pad(audible(release), 40, max(40, RATE_HZ // 10 - round(release.seconds * RATE_HZ)))
        samples = (samples - samples.mean()) / max(samples.std(), 1e-12)
        device = self.head.weight.device
        with mixed_precision(device.type):
            projected = self.projection(
                self.convolutions(torch.from_numpy(samples).to(device)[None]).transpose(1, 2)
            )
        return (projected[0] if isinstance(projected, tuple) else projected)[0].float() / 8

    def padded_length(self, frames: int, expected: Expected) -> int:
        return rounded_up(frames)

    def encode(self, acoustics: Tensor, encoder: nn.Module | None = None) -> list[Tensor]:
        return [(encoder or self.encoder)(8 * acoustics)[0]]

    def _log_probs(self, states: Tensor) -> Tensor:
        return self.head(states).float().log_softmax(dim=-1).cpu()

    def _spell(self, word: str) -> list[int]:
        return [self.letters[letter] for letter in word if letter in self.letters]

    def loss(self, states: Tensor, transcripts: Sequence[Words]) -> Tensor:
        return self._ctc_loss(self._log_probs(states), transcripts, "mean").to(states.device)

    def _ctc_loss(self, log_probs: Tensor, transcripts: Sequence[Words], reduction: str) -> Tensor:
        labels = [
            [label for word in words for label in (*self._spell(word.lower()), self.space)]
            for words in transcripts
        ]
        targets = torch.tensor([label for row in labels for label in row], dtype=torch.long)
        return functional.ctc_loss(
            log_probs.transpose(0, 1), targets,
            torch.full((len(labels),), log_probs.shape[1]), torch.tensor(list(map(len, labels))), self.blank,
            reduction, zero_infinity=reduction == "mean",
        )  # fmt: skip

    def transcribe(self, states: Tensor, seconds: Sequence[float]) -> list[Candidate]:
        log_probs = self._log_probs(states)
        texts = [self.tokenizer.decode(row).lower() for row in log_probs.argmax(dim=-1).tolist()]
        losses = self._ctc_loss(log_probs, [tuple(text.split()) for text in texts], "none")
        return list(map(Candidate, texts, (-losses).tolist(), strict=True))

    def choose(self, states: Tensor, vocabulary: Words, counts: Sequence[int]) -> list[list[Candidate]]:
        forms, ranked = _spoken_forms(vocabulary), []
        for log_probs, count in zip(self._log_probs(states).numpy(), counts, strict=True):
            search = self._search(log_probs, forms, count)
            strings = dict.fromkeys(tuple(forms[index][0] for index in string) for string, _ in search.best())
            scores = {string: search.log_probability(_choices(forms, string)) for string in strings}
            best = sorted(scores, key=lambda string: -scores[string])[:CANDIDATES]
            ranked.append([Candidate(" ".join(string), scores[string]) for string in best])
        return ranked

    def score(self, states: Tensor, vocabulary: Words | None, transcripts: Sequence[Words]) -> list[float]:
        log_probs = self._log_probs(states)
        if not vocabulary:
            losses = self._ctc_loss(log_probs.expand(len(transcripts), -1, -1), transcripts, "none")
            # A transcript with more letters than there are frames has an infinite loss.
            return (-losses).clamp(min=_IMPOSSIBLE).tolist()
        forms = _spoken_forms(vocabulary)
        return [
            self._search(log_probs[0].numpy(), forms, len(words)).log_probability(_choices(forms, words))
            for words in transcripts
        ]

    def _search(self, log_probs: Array, forms: _Forms, count: int) -> CtcSearch:
        spellings = [[label + 1 for label in self._spell(said)] for _, said in forms]
        if not all(spellings):
            foreign = forms[spellings.index([])][0]
            raise SpeechleakError(f"This model has no letters for '{foreign}'. Choose one for that language.")
        # The search's blank comes first, and stands for the space as well.
        between = np.logaddexp(log_probs[:, self.blank], log_probs[:, self.space])
        return CtcSearch(np.column_stack([between, log_probs]), spellings, count)


def _spoken_forms(vocabulary: Words) -> _Forms:
    return [(word, word) for word in vocabulary] + [("zero", "oh")] * ("zero" in vocabulary)


def _choices(forms: _Forms, words: Words) -> list[list[int]]:
    return [[index for index, (meant, _) in enumerate(forms) if meant == word] for word in words]
