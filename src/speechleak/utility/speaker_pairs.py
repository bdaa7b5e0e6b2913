"""Which recordings the speaker measure compares. A plan asks this without loading PyTorch."""

from collections.abc import Sequence

from speechleak.corpora.corpus import Utterance, by_speaker

_MOST_TESTED = 1000


def with_pairs(utterances: Sequence[Utterance]) -> list[Utterance]:
    """The first ones, and enough others that one speaker recurs and a second occurs. Empty if none do."""
    said = sorted(by_speaker(utterances).values(), key=len)
    if len(said) < 2 or len(said[-1]) < 2:
        return []
    return list({each.id: each for each in [*utterances[:_MOST_TESTED], *said[-1][:2], said[0][0]]}.values())
