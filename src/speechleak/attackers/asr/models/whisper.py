"""Whisper, run on no more padding than it needs."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoTokenizer, WhisperForConditionalGeneration

from speechleak.attackers.asr.models.recogniser import Expected, Recogniser, rounded_up
from speechleak.attackers.asr.models.whisper_decoding import Decoder, WordGraph, best_strings, best_texts
from speechleak.audio.releases import Spectrogram, Waveform
from speechleak.audio.resynthesis import at_rate, restored_power
from speechleak.learning.batches import Batch
from speechleak.metrics.numbers import DIGITS
from speechleak.metrics.vocabulary import Words

_WINDOW, _HOP = 400, 160
_RANGE_DB = 80
_TOKENS_A_SECOND = 8
_IGNORED = -100


class Whisper(Recogniser):
    silence = -0.75

    def __init__(self, folder: Path) -> None:
        super().__init__()
        model = WhisperForConditionalGeneration.from_pretrained(
            folder, use_safetensors=True, dtype=torch.float32
        )
        self.encoder, self.decoder = model.model.encoder, model.model.decoder
        self.tokenizer = AutoTokenizer.from_pretrained(folder, clean_up_tokenization_spaces=False)
        self.bands, self.longest_frames = model.config.num_mel_bins, model.config.max_source_positions
        self.suppressed = list(model.generation_config.suppress_tokens or ())
        task = (
            ["<|en|>", "<|transcribe|>"] if getattr(model.generation_config, "is_multilingual", False) else []
        )
        *self.opening, self.end = self.tokenizer.convert_tokens_to_ids(
            ["<|startoftranscript|>", *task, "<|notimestamps|>", "<|endoftext|>"]
        )
        self._tokens = cache(lambda text: self.tokenizer.encode(text, add_special_tokens=False))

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
        parts = dict((encoder or self.encoder).named_children())
        mel = acoustics.reshape(len(acoustics), -1, self.bands).transpose(1, 2)
        frames = functional.gelu(parts["conv2"](functional.gelu(parts["conv1"](mel)))).transpose(1, 2)
        states = [frames + parts["embed_positions"].get_parameter("weight")[: frames.shape[1]]]
        for layer in parts["layers"].children():
            output = layer(states[-1], None)
            states.append(output[0] if isinstance(output, tuple) else output)
        return [*states[1:-1], parts["layer_norm"](states[-1])]

    def loss(self, states: Tensor, transcripts: Sequence[Words]) -> Tensor:
        prompt = self.opening
        texts = [
            self.tokenizer.encode(" " + " ".join(words), add_special_tokens=False) for words in transcripts
        ]
        rows = [torch.tensor([*prompt, *text, self.end]) for text in texts]
        tokens = nn.utils.rnn.pad_sequence(rows, True, _IGNORED).to(states.device)
        decoder = Decoder(self.decoder, states)
        outputs, targets = (
            decoder.advance(tokens[:, :-1].clamp(min=0))[:, len(prompt) - 1 :],
            tokens[:, len(prompt) :],
        )
        wanted = targets != _IGNORED
        return functional.cross_entropy(decoder.logits(outputs[wanted]), targets[wanted])

    def transcribe(self, states: Tensor, seconds: Sequence[float]) -> list[str]:
        limits = [round(8 + _TOKENS_A_SECOND * length) for length in seconds]
        texts = best_texts(Decoder(self.decoder, states), self.opening, self.end, self.suppressed, limits)
        return [self.tokenizer.decode(tokens).strip() for tokens in texts]

    def choose(self, states: Tensor, vocabulary: Words, counts: Sequence[int]) -> list[list[str]]:
        graph = WordGraph(
            [self._tokens(f" {word}") for word in vocabulary],
            [
                [tokens[0] for text in _other_spellings(word) if len(tokens := self._tokens(text)) == 1]
                for word in vocabulary
            ],
            [self.end, *self._tokens(".")],
        )
        ranked = best_strings(Decoder(self.decoder, states), self.opening, graph, counts)
        return [[" ".join(vocabulary[index] for index in string) for string in strings] for strings in ranked]


def _other_spellings(word: str) -> list[str]:
    numeral = [f" {DIGITS.index(word)}"] if word in DIGITS else []
    return [f" {word.capitalize()}", *numeral, *([" oh", " Oh", " O", " o"] if word == "zero" else [])]
