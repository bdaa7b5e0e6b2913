"""Whisper, run on no more padding than it needs."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from speechleak.attackers.asr.models import hub
from speechleak.attackers.asr.models.recogniser import Expected, Recogniser, rounded_up
from speechleak.attackers.asr.models.whisper_decoding import Decoder, best_texts
from speechleak.attackers.asr.models.whisper_network import load_whisper
from speechleak.attackers.asr.models.whisper_search import WordGraph, best_strings, score_strings
from speechleak.attackers.interface import Candidate
from speechleak.audio.releases import Spectrogram, Waveform
from speechleak.audio.resampling import at_rate
from speechleak.audio.resynthesis import restored_power
from speechleak.base.errors import SpeechleakError
from speechleak.learning.batches import Batch
from speechleak.metrics.languages import ENGLISH
from speechleak.metrics.vocabulary import Vocabulary, Words, digits_in

_WINDOW, _HOP = 400, 160
_RANGE_DB = 80
_TOKENS_A_SECOND = 8
_IGNORED = -100


class Whisper(Recogniser):
    silence = -0.75

    def __init__(self, folder: Path, language: str = ENGLISH) -> None:
        super().__init__()
        config, generation = hub.config(folder), hub.generation_config(folder)
        self.encoder, self.decoder = load_whisper(folder, config)
        self.tokenizer = _tokenizer(folder)
        self.bands, self.longest_frames = config["num_mel_bins"], config["max_source_positions"]
        self.suppressed = list(generation.get("suppress_tokens") or ())
        task = [hub.language_token(language), "<|transcribe|>"] if generation.get("is_multilingual") else []
        special = ["<|startoftranscript|>", *task, "<|notimestamps|>", "<|endoftext|>"]
        *self.opening, self.end = map(self._special_token, special)
        self.digits = digits_in(language)
        self._graph = cache(self._word_graph)

    def acoustics(self, releases: Sequence[Waveform | Spectrogram]) -> list[Tensor]:
        """Whisper's log-mel bands, two frames side by side, at the level of ordinary speech."""
        device = next(self.encoder.parameters()).device.type
        if restored := [restored_power(each, 100) for each in releases if isinstance(each, Spectrogram)]:
            power = Batch.of(restored, device)
        else:
            samples = [at_rate(each) for each in releases if isinstance(each, Waveform)]
            power = Batch.of(samples, device).power(_WINDOW, _HOP, _WINDOW)
        levels, _ = power.mel(self.bands).levels(_RANGE_DB).padded()
        pairs = (levels / 40 + self.silence).reshape(len(releases), -1, 2 * self.bands)
        return Batch(pairs, -(-power.lengths // 2)).rows()

    def padded_length(self, frames: int, expected: Expected) -> int:
        # Without enough silence after the speech, Whisper loses its place and repeats itself.
        needed = {"a word": frames + 25, "words": max(frames + 50, 400), "anything": self.longest_frames}
        return min(rounded_up(needed[expected]), self.longest_frames)

    def encode(self, acoustics: Tensor, encoder: nn.Module | None = None) -> list[Tensor]:
        return (encoder or self.encoder)(acoustics.reshape(len(acoustics), -1, self.bands).transpose(1, 2))

    def loss(self, states: Tensor, transcripts: Sequence[Words]) -> Tensor:
        return self._token_losses(states, transcripts)[0].mean()

    def _token_losses(self, states: Tensor, transcripts: Sequence[Words]) -> tuple[Tensor, Tensor]:
        """Each token's cross-entropy, and which transcript it is of. One recording may serve them all."""
        prompt = self.opening
        texts = [self._tokens("".join(f" {word}" for word in words)) for words in transcripts]
        rows = [torch.tensor([*prompt, *text, self.end]) for text in texts]
        tokens = nn.utils.rnn.pad_sequence(rows, True, _IGNORED).to(states.device)
        decoder = Decoder(self.decoder, states)
        outputs = decoder.advance(tokens[:, :-1].clamp(min=0))[:, len(prompt) - 1 :]
        targets = tokens[:, len(prompt) :]
        wanted = targets != _IGNORED
        losses = functional.cross_entropy(decoder.logits(outputs[wanted]), targets[wanted], reduction="none")
        return losses, wanted.nonzero()[:, 0]

    def _log_probabilities(self, states: Tensor, transcripts: Sequence[Words]) -> list[float]:
        losses, rows = (part.cpu() for part in self._token_losses(states, transcripts))
        return (-rows.bincount(losses)).tolist()

    def transcribe(self, states: Tensor, seconds: Sequence[float]) -> list[Candidate]:
        limits = [round(8 + _TOKENS_A_SECOND * length) for length in seconds]
        found = best_texts(Decoder(self.decoder, states), self.opening, self.end, self.suppressed, limits)
        texts = [self.tokenizer.decode(tokens).strip() for tokens in found]
        return list(
            map(
                Candidate,
                texts,
                self._log_probabilities(states, [tuple(text.split()) for text in texts]),
                strict=True,
            )
        )

    def choose(self, states: Tensor, vocabulary: Words, counts: Sequence[int]) -> list[list[Candidate]]:
        found = best_strings(Decoder(self.decoder, states), self.opening, self._graph(vocabulary), counts)
        text_of = Vocabulary(vocabulary).text_of
        return [[Candidate(text_of(string), score) for string, score in ranked] for ranked in found]

    def score(self, states: Tensor, vocabulary: Words | None, transcripts: Sequence[Words]) -> list[float]:
        if not vocabulary:
            return self._log_probabilities(states, transcripts)
        strings = list(map(Vocabulary(vocabulary).indices, transcripts))
        return score_strings(Decoder(self.decoder, states), self.opening, self._graph(vocabulary), strings)

    def _special_token(self, name: str) -> int:
        if (token := self.tokenizer.token_to_id(name)) is None:
            raise SpeechleakError(f"The model's tokenizer lacks {name}.")
        return token

    def _tokens(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def _word_graph(self, vocabulary: Words) -> WordGraph:
        return WordGraph(
            [self._tokens(f" {word}") for word in vocabulary],
            [
                [
                    tokens[0]
                    for text in _other_spellings(word, self.digits)
                    if len(tokens := self._tokens(text)) == 1
                ]
                for word in vocabulary
            ],
            [self.end, *self._tokens(".")],
        )


def _tokenizer(folder: Path) -> Tokenizer:
    if (folder / "tokenizer.json").is_file():
        return Tokenizer.from_file(str(folder / "tokenizer.json"))
    from transformers import AutoTokenizer  # Many fine-tuned models come with the tokenizer's parts alone.

    return AutoTokenizer.from_pretrained(folder).backend_tokenizer


def _other_spellings(word: str, digits: Words) -> list[str]:
    numeral = [f" {digits.index(word)}"] if word in digits else []
    return [f" {word.capitalize()}", *numeral, *([" oh", " Oh", " O", " o"] if word == "zero" else [])]
