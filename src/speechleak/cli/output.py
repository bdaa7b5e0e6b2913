"""Output for programs."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout


@contextmanager
def only_json_on_stdout(wanted: bool) -> Iterator[None]:
    """What a user's code prints, here or in a worker, goes to standard error instead."""
    if not wanted:
        yield
        return
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def print_json(value: object) -> None:
    """JSON has no infinity, so an interval without an end has null there."""
    print(json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None)))
