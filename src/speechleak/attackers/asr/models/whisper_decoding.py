"""Whisper's decoder, stepped in batches, and the search for a free transcript."""

import math

import torch
from torch import Tensor

from speechleak.attackers.asr.models.whisper_network import TextDecoder

_BEAMS = 4
_TOKEN_BONUS = 0.5  # Or the shortest text would win wherever the audio is unclear.
_HOPELESS = 1.0  # How far the best open beam may trail the best finished text.
_SHORTEST_LOOP, _REPEATED_TOKENS = 10, 5


class Decoder:
    """Steps Whisper's decoder layers. Unlike `generate`, all beams of a recording share its audio's keys."""

    def __init__(self, module: TextDecoder, states: Tensor) -> None:
        self.module, self.device = module, states.device
        self.audio = [layer.encoder_attn.keys_and_values(states) for layer in module.layers]
        self.past: list[Tensor] = []

    def advance(self, tokens: Tensor) -> Tensor:
        """Outputs for beams × tokens: first for a whole prompt, then for one token at a time."""
        start = self.past[0].shape[3] if self.past else 0
        text = (
            self.module.embed_tokens(tokens)
            + self.module.embed_positions.weight[start : start + tokens.shape[1]]
        )
        past = []
        for number, (layer, audio) in enumerate(zip(self.module.layers, self.audio, strict=True)):
            normed = layer.self_attn_layer_norm(text)
            own = layer.self_attn.keys_and_values(normed)
            past.append(torch.cat([self.past[number], own], dim=3) if start else own)
            text = text + layer.self_attn(normed, past[-1], causal=not start)
            queries = layer.encoder_attn_layer_norm(text).reshape(audio.shape[1], -1, text.shape[2])
            text = layer.feed_forward(text + layer.encoder_attn(queries, audio).reshape(text.shape))
        self.past = past
        return self.module.layer_norm(text)

    def logits(self, outputs: Tensor, tokens: Tensor | slice = slice(None)) -> Tensor:
        # With the large matrix on the left, a CPU takes half the time for a few beams.
        by_token = self.module.embed_tokens.weight[tokens] @ outputs.flatten(0, -2).T
        return by_token.T.unflatten(0, outputs.shape[:-1]).float()

    def keep(self, beams: Tensor, recordings: list[int] | None = None) -> None:
        self.past = [past[:, beams.to(self.device)] for past in self.past]
        if recordings is not None:
            self.audio = [audio[:, recordings] for audio in self.audio]


def best_texts(
    decoder: Decoder, prompt: list[int], end: int, suppressed: list[int], limits: list[int]
) -> list[list[int]]:
    """A beam search for each recording's likeliest text of at most `limits` tokens that does not loop."""
    searches = [_Search(limit, end) for limit in limits]
    going = searches
    tokens = torch.tensor([prompt] * len(limits), device=decoder.device)
    banned = torch.tensor(
        [token for token in suppressed if token < end], dtype=torch.long, device=decoder.device
    )
    while going:
        logits = decoder.logits(decoder.advance(tokens)[:, -1], slice(end + 1)).index_fill(
            1, banned, -torch.inf
        )
        best = logits.log_softmax(dim=1).topk(_BEAMS + 1)
        width = len(tokens) // len(going)
        gains, choices = (part.reshape(len(going), width, -1).tolist() for part in best)
        parents = [search.extend(*options) for search, *options in zip(going, gains, choices, strict=True)]
        kept = [place for place, found in enumerate(parents) if found]
        beams = [place * width + parent for place in kept for parent in parents[place]]
        decoder.keep(torch.tensor(beams, dtype=torch.long), kept if len(kept) < len(going) else None)
        going = [going[place] for place in kept]
        tokens = torch.tensor(
            [text[-1:] for search in going for _, text in search.beams], device=decoder.device
        )
    return [search.best[1] for search in searches]


class _Search:
    """One recording's beams, and the best text that has ended. Scores are log-probabilities."""

    def __init__(self, limit: int, end: int) -> None:
        self.limit, self.end = limit, end
        self.beams: list[tuple[float, list[int]]] = [(0, [])]
        self.best: tuple[float, list[int]] = (-math.inf, [])

    def extend(self, gains: list[list[float]], choices: list[list[int]]) -> list[int]:
        """Returns the beam that each new beam grew from, or nothing once the search is over."""
        options = [
            (score + gain + _TOKEN_BONUS, parent, token)
            for parent, (score, _) in enumerate(self.beams)
            for gain, token in zip(gains[parent], choices[parent], strict=True)
        ]
        grown: list[tuple[float, int, list[int]]] = []
        for score, parent, token in sorted(options, reverse=True):
            text = self.beams[parent][1]
            # That it heard nothing would be the one useless guess, so a text never ends at once.
            if text and (token == self.end or len(text) >= self.limit):
                self.best = max(self.best, (score, text))
            elif token != self.end and len(grown) < _BEAMS and not _loops([*text, token]):
                grown.append((score, parent, [*text, token]))
        if not grown or grown[0][0] < self.best[0] - _HOPELESS:
            self.best = max(self.best, (-1e9, self.beams[0][1]))
            return []
        grown += [(-math.inf, *grown[0][1:])] * (_BEAMS - len(grown))
        self.beams = [(score, text) for score, _, text in grown]
        return [parent for _, parent, _ in grown]


def _loops(tokens: list[int]) -> bool:
    """Whether the text ends by repeating itself for longer than people do."""
    for period in range(1, len(tokens) - _REPEATED_TOKENS):
        span = max(_REPEATED_TOKENS + 1, _SHORTEST_LOOP - period)
        if tokens[-1] == tokens[-1 - period] and tokens[-span:] == tokens[-span - period : -period]:
            return True
    return False
