"""Attackers and obfuscations that test the audit itself."""

import gc
import hashlib
import multiprocessing
import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import speechleak
from speechleak.corpora.corpus import Utterance
from speechleak.corpora.trials import Speech, Trial


class Deaf:
    """Ignores the audio, and says the vocabulary over and over."""

    knowledge = "ignorant"

    def __init__(self, briefing, times=1):
        self.text = " ".join(briefing.vocabulary.words * times)

    def guess(self, intercepts):
        return [self.text] * len(intercepts)


class Counting(Deaf):
    """Hopes that trials come in the corpus's order, word by word."""

    def guess(self, intercepts):
        words = sorted(self.text.split())
        return [words[place * len(words) // len(intercepts)] for place in range(len(intercepts))]


class Forgetful(Deaf):
    def guess(self, intercepts):
        return super().guess(intercepts)[1:]


class Echo(Deaf):
    """Answers with all that it was given."""

    def __init__(self, briefing, number=0):
        pass

    def guess(self, intercepts):
        return [hashlib.sha256(repr(intercept.release).encode()).hexdigest() for intercept in intercepts]


class Told(Deaf):
    """Answers with all that it is told beside the release."""

    def guess(self, intercepts):
        return [f"{each.word_count} {each.modality} {type(each).__name__}" for each in intercepts]


class Logged(Deaf):
    """Leaves a line in a file for each job, and waits while another file exists."""

    def __init__(self, briefing):
        super().__init__(briefing)
        with Path(os.environ["JOB_LOG"]).open("a") as log:
            print(os.getpid(), briefing.channel.obfuscation, file=log)
        parent = os.getppid()
        if "Loky" in multiprocessing.current_process().name:
            os.getppid = lambda: parent  # As on Windows, where it outlives the parent.
        hold = Path(os.environ["JOB_LOG"]).with_suffix(".hold")
        while hold.exists() and hold.read_text() == str(briefing.channel.obfuscation):
            time.sleep(0.05)


def shuffled_labels(briefing):
    from speechleak.attackers.mfcc_dnn import MfccDnn

    order = np.random.default_rng(0).permutation(len(briefing.train))
    train = tuple(
        replace(u, words=briefing.train[other].words) for u, other in zip(briefing.train, order, strict=True)
    )
    return MfccDnn(replace(briefing, train=train, key=""))


def codes(samples, rate_hz, rng):
    """A stand-in for a neural codec: which of 256 shapes each frame's spectrum has, numbered at random."""
    levels = np.log(speechleak.obfuscate("melbands:9", samples, rate_hz).power + 1e-9)
    slopes = np.diff(levels, axis=1)
    shapes = (slopes > [0, -1, -1, -1, 0, 0, 0, -1]) @ 2 ** np.arange(8)
    return speechleak.Features(np.random.default_rng(0).permutation(256)[shapes], 80)


class Snoop(Deaf):
    """Follows every reference that it is handed, and keeps what it finds."""

    knowledge = "informed"
    found = []  # noqa: RUF012

    def __init__(self, briefing):
        super().__init__(briefing)
        self.briefing = briefing

    def guess(self, intercepts):
        seen, waiting = set(), [self.briefing, intercepts]
        while waiting:
            thing = waiting.pop()
            if id(thing) in seen or isinstance(thing, type | type(gc)):
                continue
            seen.add(id(thing))
            if isinstance(thing, Utterance | Trial | Speech | np.ndarray) or hasattr(thing, "boundaries"):
                self.found.append(thing)
            closure = [cell.cell_contents for cell in getattr(thing, "__closure__", None) or ()]
            waiting += closure if callable(thing) and hasattr(thing, "__code__") else gc.get_referents(thing)
        return super().guess(intercepts)


class Scored(Deaf):
    def __init__(self, briefing, first=-0.123456789, second=-np.inf):
        self.ranked = list(
            map(speechleak.Candidate, briefing.vocabulary.words, (first, second), strict=False)
        )

    def guess(self, intercepts):
        return [self.ranked] * len(intercepts)


def not_a_number(briefing):
    return Scored(briefing, float("nan"))
