"""`convnet`: an informed attacker for any vocabulary and any obfuscation, which needs no boundaries."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from speechleak.attackers.devices import mixed_precision
from speechleak.attackers.drills import Drills, Labelled
from speechleak.attackers.effort import convnet_steps, variety
from speechleak.attackers.interface import Briefing, Guess, Intercept
from speechleak.attackers.layers import padded
from speechleak.attackers.muon import muon_and_adam
from speechleak.attackers.readings import READINGS, Heard, Reading
from speechleak.attackers.training import seed_torch, train
from speechleak.attackers.word_net import WordNet
from speechleak.audio.releases import Array
from speechleak.base.seeds import fingerprint
from speechleak.metrics.counts import count

_LEARNING_RATES = (2.5e-3, 6e-4)
_WEIGHT_DECAY = 0.1
_FRAMES_A_BATCH = 16_000
_CONVINCING = 2.5  # Standard deviations above chance, on validation speakers.


class ConvNet:
    def __init__(self, briefing: Briefing, steps: int = 0) -> None:
        assert briefing.vocabulary.words
        self.briefing, self.words = briefing, briefing.vocabulary.words
        self.steps = steps or convnet_steps(briefing.effort, variety(briefing.train))
        self.drills = Drills(briefing, self.steps)
        recordings, chains = self.drills.examination()
        attempts = []
        # A network that learnt nothing would pass for privacy, so it gets a second, gentler try.
        for attempt in range(len(_LEARNING_RATES)):
            net = self._train(attempt)
            attempts.append(
                (
                    self._merit(
                        recordings + chains, self._hear(net, recordings + chains), READINGS[0], "bag_leak"
                    ),
                    net,
                )
            )
            if attempts[-1][0] > _CONVINCING:
                break
        else:
            briefing.remark(
                "Training did not converge: in two attempts it learnt nothing that holds for "
                "validation speakers. "
                "Either nothing is left to learn, or it needs more data or --effort."
            )
        self.net = max(attempts, key=lambda attempt: attempt[0])[1]
        strings = chains or recordings
        heard = self._hear(self.net, strings)
        self.reading = max(
            READINGS, key=lambda reading: self._merit(strings, heard, reading, "leak", "bag_leak")
        )

    def _train(self, attempt: int) -> WordNet:
        briefing = self.briefing
        seed_torch(briefing.seed, attempt)
        net = WordNet(*self.drills.shape, self.drills.front_end.spectral, len(self.words)).to(briefing.device)

        def loss_of(batch: list[Labelled]) -> Tensor:
            with mixed_precision(briefing.device):
                output = net(*padded([each.picture for each in batch], briefing.device))
            return net.loss(output, [each.words for each in batch])

        train(
            net, muon_and_adam(net, _LEARNING_RATES[attempt], _WEIGHT_DECAY),
            lambda step, rng: self.drills.batch(step, rng, disguised=not attempt), loss_of,
            steps=self.steps, seed=(briefing.seed, attempt), progress=briefing.progress,
            key=briefing.key and fingerprint(briefing.key, self.words, self.steps, attempt),
        )  # fmt: skip
        return net

    def _hear(self, net: WordNet, examples: Sequence[Labelled]) -> list[Heard]:
        return list(self._listen(net, [example.picture for example in examples]))

    def _listen(self, net: WordNet, pictures: Sequence[Array]) -> Iterator[Heard]:
        size = max(1, _FRAMES_A_BATCH // max(map(len, pictures)))
        for start in range(0, len(pictures), size):
            with torch.no_grad():
                output = net(*padded(pictures[start : start + size], self.briefing.device))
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
        heard = self._listen(self.net, [self.drills.front_end(intercept.release) for intercept in intercepts])
        for intercept, each in zip(intercepts, heard, strict=True):
            yield [" ".join(self._spell(string)) for string in self.reading(each, intercept.word_count)]
