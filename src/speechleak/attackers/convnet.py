"""`convnet`: an informed attacker for any vocabulary and any obfuscation, which needs no boundaries."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from speechleak.attackers.attempts import trained_with_care
from speechleak.attackers.batches import in_batches
from speechleak.attackers.devices import mixed_precision
from speechleak.attackers.disguise import disguised
from speechleak.attackers.drills import Drills, Labelled
from speechleak.attackers.effort import convnet_steps, variety
from speechleak.attackers.interface import Briefing, Guess, Intercept
from speechleak.attackers.muon import muon_and_adam
from speechleak.attackers.readings import READINGS, Heard, Reading
from speechleak.attackers.training import seed_torch, train
from speechleak.attackers.word_net import WordNet
from speechleak.audio.releases import Release
from speechleak.base.seeds import fingerprint
from speechleak.metrics.counts import count

_LEARNING_RATE, _GENTLE_RATE = 2.5e-3, 6e-4
_WEIGHT_DECAY = 0.1


class ConvNet:
    def __init__(self, briefing: Briefing, steps: int = 0) -> None:
        assert briefing.vocabulary.words
        self.briefing, self.words = briefing, briefing.vocabulary.words
        self.steps = steps or convnet_steps(briefing.effort, variety(briefing.train))
        self.drills = Drills(briefing, self.steps)
        recordings, chains = self.drills.examination()
        examined = recordings + chains

        def attempt(gently: bool) -> tuple[WordNet, float]:
            net = self._train(gently)
            return net, self._merit(examined, self._hear(net, examined), READINGS[0], "bag_leak")

        self.net = trained_with_care(briefing, attempt)
        strings = chains or recordings
        heard = self._hear(self.net, strings)
        self.reading = max(
            READINGS, key=lambda reading: self._merit(strings, heard, reading, "leak", "bag_leak")
        )

    def _train(self, gently: bool) -> WordNet:
        briefing = self.briefing
        seed_torch(briefing.seed, gently)
        net = WordNet(*self.drills.shape, self.drills.front_end.spectral, len(self.words)).to(briefing.device)

        def loss_of(drawn: tuple[list[Labelled], np.random.Generator]) -> Tensor:
            batch, rng = drawn
            pictures = self.drills.pictures(batch)
            if not gently:
                pictures = disguised(pictures, self.drills.front_end, rng)
            with mixed_precision(briefing.device):
                output = net(*pictures.padded())
            return net.loss(output, [each.words for each in batch])

        train(
            net, muon_and_adam(net, _GENTLE_RATE if gently else _LEARNING_RATE, _WEIGHT_DECAY),
            lambda step, rng: (self.drills.batch(step, rng), rng), loss_of,
            steps=self.steps, seed=(briefing.seed, gently), progress=briefing.progress,
            key=briefing.key and fingerprint(briefing.key, self.words, self.steps, gently),
        )  # fmt: skip
        return net

    def _hear(self, net: WordNet, examples: Sequence[Labelled]) -> list[Heard]:
        return list(self._listen(net, [example.release for example in examples]))

    def _listen(self, net: WordNet, releases: Sequence[Release]) -> Iterator[Heard]:
        for batch in in_batches(releases):
            with torch.no_grad():
                output = net(*self.drills.front_end.pictures(batch, self.briefing.device).padded())
            for log_probs, frames, shares in zip(*(part.cpu().numpy() for part in output), strict=True):
                yield Heard(log_probs[:frames], shares)

    def _merit(
        self, examples: Sequence[Labelled], heard: Sequence[Heard], reading: Reading, *metrics: str
    ) -> float:
        """How far the errors lie below chance, in standard deviations."""
        references = [self._spell(example.words) for example in examples]
        guesses = [
            [self._spell(reading(each, len(words))[0])] for each, words in zip(heard, references, strict=True)
        ]
        counts = count(references, guesses, self.briefing.vocabulary)
        gains = sum(counts.by_chance[metric] - counts.counted[metric] for metric in metrics)
        return float(np.sum(gains) / np.sqrt(sum(map(len, references)) / 4))

    def _spell(self, indices: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.words[index] for index in indices)

    def guess(self, intercepts: Sequence[Intercept]) -> Iterator[Guess]:
        heard = self._listen(self.net, [intercept.release for intercept in intercepts])
        for intercept, each in zip(intercepts, heard, strict=True):
            yield [" ".join(self._spell(string)) for string in self.reading(each, intercept.word_count)]
