"""One race between speechleak and a peer."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Race:
    work: str
    peer: str
    target: float
    ours_s: float
    theirs_s: float
    remark: str = ""

    def __str__(self) -> str:
        ratio = self.theirs_s / self.ours_s
        outcome = "met" if ratio >= self.target else "**missed**"
        cells = (
            self.work,
            self.peer,
            f"{self.theirs_s:.3g} s",
            f"{self.ours_s:.3g} s",
            f"{ratio:.1f} ×",
            f"{self.target:.3g} ×, {outcome}",
        )
        return f"| {' | '.join(cells)} | {self.remark}".rstrip()


def timed(work: Callable[[], Any], repeats: int = 3) -> tuple[Any, float]:
    """The result, and the best time."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def race(
    work: str, peer: str, target: float, ours: Callable[[], Any], theirs: Callable[[], Any],
    check: Callable[[Any, Any], object], rounds: int = 5,
) -> Race:  # fmt: skip
    """`check` must raise unless the two results agree. Then both take turns, and the best times count."""
    remark = str(check(ours(), theirs()) or "")
    times = [(timed(ours, 1)[1], timed(theirs, 1)[1]) for _ in range(rounds)]
    return Race(work, peer, target, *map(min, zip(*times, strict=True)), remark)
