"""The order of blocks with the best joins: a travelling salesman's path."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse  # Its csgraph loads on first use, which a repeated audit never comes to.

from speechleak.audio.releases import Array

_UNLISTED_PENALTY = 3
_FORBIDDEN = -1e4
_BALANCING_PASSES = 20


@dataclass(frozen=True)
class Candidates:
    successors: Array
    """Blocks × kept: the likeliest next blocks."""
    scores: Array
    as_first: Array
    as_last: Array


def best_order(candidates: Candidates, last: int | None) -> tuple[list[int], float]:
    """Give every block its best successor at once, then splice the resulting cycles (Karp's patching).

    One extra node stands before the first block and after the last, which turns the path into a cycle.
    Returns the order and its total score.
    """
    graph = _Graph(candidates, last)
    following = graph.assignment()
    nodes = np.arange(len(following))
    edges = sparse.csr_array((np.ones(len(nodes)), (nodes, following)))
    _, cycle = sparse.csgraph.connected_components(edges)
    preceding = np.argsort(following)
    while len((found := np.unique(cycle, return_counts=True))[0]) > 1:
        inside = cycle == found[0][found[1].argmin()]
        a, b = graph.edges_leaving(inside)
        # a → b replaces a → after_a and before_b → b, which leaves before_b → after_a.
        after_a, before_b = following[a], preceding[b]
        gains = (
            graph.score(a, b)
            + graph.score(before_b, after_a)
            - graph.score(a, after_a)
            - graph.score(before_b, b)
        )
        best = gains.argmax()
        sources, targets = [a[best], before_b[best]], [b[best], after_a[best]]
        following[sources], preceding[targets] = targets, sources
        cycle[inside] = cycle[b[best]]
    order = [int(following[-1])]
    while len(order) < len(nodes) - 1:
        order.append(int(following[order[-1]]))
    return order, float(graph.score(nodes, following).sum())


def certainty(candidates: Candidates, order: list[int]) -> Array:
    """Each join's probability, given that a block has one successor and one predecessor (Sinkhorn, 1964)."""
    successors, scores = candidates.successors, candidates.scores.astype(float)
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    for _ in range(_BALANCING_PASSES):
        shares /= np.bincount(successors.ravel(), shares.ravel())[successors] + 1e-300
        shares /= shares.sum(axis=1, keepdims=True)
    return (shares[order[:-1]] * (successors[order[:-1]] == np.array(order[1:])[:, None])).sum(axis=1)


class _Graph:
    def __init__(self, candidates: Candidates, last: int | None) -> None:
        count, kept = candidates.successors.shape
        blocks, extra = np.arange(count), np.full(count, count)
        scores, as_last = candidates.scores.astype(float), candidates.as_last.astype(float)
        if last is not None:
            scores[last], as_last = _FORBIDDEN, np.where(blocks == last, 0, _FORBIDDEN)
        self.size = count + 1
        self.unlisted = np.append(scores.min(axis=1) - _UNLISTED_PENALTY, _FORBIDDEN)
        # One arbitrary cycle is always listed, so that an assignment exists.
        ring = np.append(np.argsort(blocks == last, kind="stable"), count)
        sources = np.concatenate([blocks.repeat(kept), blocks, extra, ring])
        targets = np.concatenate([candidates.successors.ravel(), extra, blocks, np.roll(ring, -1)])
        self.keys, first = np.unique(sources * self.size + targets, return_index=True)
        self.sources, self.targets = sources[first], targets[first]
        listed = np.concatenate([scores.ravel(), as_last, candidates.as_first, self.unlisted[ring]])
        self.scores = listed[first]

    def assignment(self) -> Array:
        # Whole numbers, since the solver can circle for long over costs that are nearly equal.
        costs = np.rint(100 * (self.scores.max() - self.scores)) + 1
        edges = (self.sources.astype(np.int32), self.targets.astype(np.int32))
        _, following = sparse.csgraph.min_weight_full_bipartite_matching(sparse.csr_array((costs, edges)))
        return following.astype(int)

    def score(self, sources: Array, targets: Array) -> Array:
        keys = sources * self.size + targets
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.scores[places], self.unlisted[sources])

    def edges_leaving(self, inside: Array) -> tuple[Array, Array]:
        leaving = inside[self.sources] & ~inside[self.targets]
        return self.sources[leaving], self.targets[leaving]
