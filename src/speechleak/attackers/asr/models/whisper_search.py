"""Whisper held to a known number of known words."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from speechleak.attackers.asr.models.whisper_decoding import Decoder
from speechleak.attackers.interface import CANDIDATES
from speechleak.attackers.word_search import Ranked


class WordGraph:
    """A tree of the words' tokens whose leaves lead back to its root, as a table of edges."""

    ROOT, FINISHED = 0, 1
    STAY, END = 0, 1
    """The first two edges: one stays at FINISHED, and one leads there."""

    def __init__(self, spellings: list[list[int]], synonyms: list[list[int]], endings: list[int]) -> None:
        """`synonyms` are single tokens that mean the same word; their probability adds to its own."""
        nodes: dict[tuple[int, ...], int] = {(): self.ROOT}
        edges = [(self.FINISHED, self.FINISHED, -1, endings), (self.ROOT, self.FINISHED, -1, endings)]
        self.paths: list[list[int]] = []
        """Each word's edges."""
        leading_to: dict[tuple[int, ...], int] = {}
        for word, spelling in enumerate(spellings):
            for length in range(1, len(spelling)):
                if (prefix := tuple(spelling[:length])) not in nodes:
                    nodes[prefix], leading_to[prefix] = len(nodes) + 1, len(edges)
                    edges.append((nodes[prefix[:-1]], nodes[prefix], -1, [prefix[-1]]))
            inner = [leading_to[tuple(spelling[:length])] for length in range(1, len(spelling))]
            self.paths.append([*inner, len(edges)])
            same = synonyms[word] if len(spelling) == 1 else []
            edges.append((nodes[tuple(spelling[:-1])], self.ROOT, word, [spelling[-1], *same]))
        self.sources, self.targets, self.words = (
            torch.tensor([edge[part] for edge in edges]) for part in range(3)
        )
        self.spoken = torch.tensor([edge[3][0] for edge in edges])
        self.tokens = torch.tensor(sorted({token for edge in edges for token in edge[3]}))
        self.counts_for = torch.stack(
            [torch.isin(self.tokens, torch.tensor(edge[3])) for edge in edges], dim=1
        ).double()

    def log_probs(self, decoder: Decoder, outputs: Tensor) -> Tensor:
        """… × edges. Only the graph's tokens are scored, which spares the product with all 50,000."""
        logits = decoder.logits(outputs, self.tokens.to(decoder.device))
        found = (logits.cpu().double().softmax(dim=-1) @ self.counts_for + 1e-300).log()
        found[..., self.STAY] = 0
        return found


def best_strings(
    decoder: Decoder, prompt: list[int], graph: WordGraph, counts: Sequence[int]
) -> list[Ranked]:
    """A beam search that must end after exactly `counts` words."""
    recordings, edges = len(counts), len(graph.sources)
    tokens = torch.tensor([prompt] * recordings)
    scores, nodes = (
        torch.zeros(recordings, 1, dtype=torch.double),
        torch.zeros(recordings, 1, dtype=torch.long),
    )
    left, words = torch.tensor(counts)[:, None], torch.zeros(recordings, 1, 0, dtype=torch.long)
    rows = torch.arange(recordings)[:, None]
    while True:
        outputs = decoder.advance(tokens.to(decoder.device))[:, -1]
        gains = graph.log_probs(decoder, outputs).reshape(recordings, -1, edges)
        gains[torch.tensor(counts) == 1, :, graph.END] = 0
        allowed = (nodes[..., None] == graph.sources) & (
            (left[..., None] == 0) == (graph.targets == graph.FINISHED)
        )
        totals = (scores[..., None] + gains).masked_fill(~allowed, -torch.inf).flatten(1)
        scores, best = totals.topk(min(CANDIDATES, int(totals.isfinite().sum(dim=1).max())))
        beams, taken = best // edges, best % edges
        words = torch.cat([words[rows, beams], graph.words[taken][..., None]], dim=2)
        parents = (rows * nodes.shape[1] + beams).flatten()
        left, nodes = left[rows, beams] - (graph.words[taken] >= 0).long(), graph.targets[taken]
        # That one word ends after itself says nothing, so single words skip the last step.
        if ((nodes == graph.FINISHED) | ~scores.isfinite() | ((left == 0) & (max(counts) == 1))).all():
            break
        decoder.keep(parents)
        tokens = graph.spoken[taken].reshape(-1, 1)
    return [
        [
            (tuple(word for word in string if word >= 0), score)
            for string, score in zip(strings, ranked, strict=True)
            if score > -torch.inf
        ]
        for strings, ranked in zip(words.tolist(), scores.tolist(), strict=True)
    ]


def score_strings(
    decoder: Decoder, prompt: list[int], graph: WordGraph, strings: Sequence[Sequence[int]]
) -> list[float]:
    """The scores that `best_strings` would give these strings of one recording."""
    paths = [
        torch.tensor(
            [edge for word in string for edge in graph.paths[word]] + [graph.END] * (len(string) > 1)
        )
        for string in strings
    ]
    taken = nn.utils.rnn.pad_sequence(paths, True, graph.STAY)
    tokens = torch.cat([torch.tensor([prompt] * len(paths)), graph.spoken[taken[:, :-1]]], dim=1)
    outputs = decoder.advance(tokens.to(decoder.device))[:, len(prompt) - 1 :]
    return graph.log_probs(decoder, outputs).gather(2, taken[..., None]).sum(dim=(1, 2)).tolist()
