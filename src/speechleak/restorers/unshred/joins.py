"""A small learnt score for each possible join. `scripts/train_joins.py` makes its weights."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

import numpy as np

from speechleak.audio.releases import Array
from speechleak.audio.spectra import Numbers
from speechleak.restorers.unshred.cues import Evidence
from speechleak.restorers.unshred.tour import Candidates

WEIGHTS = Path(__file__).with_name("joins.npz")
HIDDEN = 48
_KEPT_A_BLOCK = 48
_PAIRS_AT_ONCE = 6000
_ROWS_AT_ONCE = 16
_ALL_PAIRS_UP_TO, _SHORTLIST = 2500, 160

# The next two functions get arrays here and tensors in training, so they use only what both offer.


def describe(weights: Mapping[str, Numbers], side: str, features: Numbers) -> Numbers:
    """Blocks × (hidden offsets, embedding, the score for being the recording's own start or end)."""
    hidden = (features @ weights[f"{side}.1"] + weights[f"{side}.1.bias"]).clip(0)
    hidden = hidden + (hidden @ weights[f"{side}.2"]).clip(0)
    return hidden @ weights[f"{side}.3"]


def join_scores(weights: Mapping[str, Numbers], cues: Numbers, ends: Numbers, starts: Numbers) -> Numbers:
    """Ends × starts: log-odds of each join, up to a constant."""
    hidden = (cues.reshape(len(cues), -1).T @ weights["pair.1"]).reshape(*cues.shape[1:], HIDDEN)
    hidden = (hidden + ends[:, None, :HIDDEN] + starts[:, :HIDDEN]).clip(0).reshape(-1, HIDDEN)
    judged = (hidden @ weights["pair.2"]).clip(0) @ weights["pair.3"] + hidden @ weights["pair.4"]
    return judged.reshape(cues.shape[1:]) + ends[:, HIDDEN:-1] @ starts[:, HIDDEN:-1].T


def likely_joins(blocks: list[Array], size: int = 0, priors: Array | None = None) -> Candidates:
    """Each block's best successors. Pairs are scored a few rows at a time, so memory grows only linearly.

    `priors` are the log-odds that each block is followed by the next one as it stands.
    """
    weights = _weights()
    evidence = Evidence(blocks, size)
    ending, starting = (
        describe(weights, "end", evidence.features[0]),
        describe(weights, "start", evidence.features[1]),
    )
    kept = min(_KEPT_A_BLOCK, len(blocks) - 1)
    successors, scores = np.zeros((len(blocks), kept), int), np.zeros((len(blocks), kept), np.float32)
    for rows, columns, cues in _pairs_to_score(evidence, len(blocks)):
        scored = join_scores(weights, cues, ending[rows], starting[columns])
        scored[rows[:, None] == columns] = -np.inf
        if priors is not None:
            scored += np.append(priors, 0)[rows, None] * (rows[:, None] + 1 == columns)
        best = np.argpartition(-scored, kept - 1, axis=1)[:, :kept]
        successors[rows], scores[rows] = columns[best], np.take_along_axis(scored, best, axis=1)
    return Candidates(successors, scores, starting[:, -1], ending[:, -1])


def _pairs_to_score(evidence: Evidence, count: int) -> Iterator[tuple[Array, Array, Array]]:
    """A few ends at a time, the starts that a rough score finds plausible for any of them, and their cues."""
    at_once = max(_ROWS_AT_ONCE, _PAIRS_AT_ONCE // count)
    for group in evidence.groups():
        for rows in np.array_split(np.arange(len(group.blocks)), -(-len(group.blocks) // at_once)):
            columns = np.arange(count)
            if count > _ALL_PAIRS_UP_TO:
                plausible = np.argpartition(-group.rough_scores(rows), _SHORTLIST, axis=1)[:, :_SHORTLIST]
                columns = np.union1d(plausible, (group.blocks[rows] + 1) % count)
            yield group.blocks[rows], columns, group.cues(rows, columns)


@cache
def _weights() -> dict[str, Array]:
    with np.load(WEIGHTS) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}
