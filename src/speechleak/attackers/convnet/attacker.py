"""`convnet`: an informed attacker for any vocabulary and any obfuscation, which needs no boundaries."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from speechleak.attackers.convnet.data import Labelled, TrainingData
from speechleak.attackers.convnet.decoding import DECODERS, Decoder, Posteriors
from speechleak.attackers.convnet.network import WordNet
from speechleak.attackers.effort import convnet_steps, variety
from speechleak.attackers.interface import Briefing, Guess, Intercept
from speechleak.attackers.validation import train_with_retry
from speechleak.audio.releases import Release
from speechleak.base.seeds import fingerprint
from speechleak.learning.accelerators import mixed_precision
from speechleak.learning.batches import in_batches
from speechleak.learning.feature_augmentation import augment_features
from speechleak.learning.optimisers import muon_and_adam
from speechleak.learning.training import seed_torch, train
from speechleak.metrics.counts import count

_LEARNING_RATE, _FALLBACK_RATE = 2.5e-3, 6e-4
_WEIGHT_DECAY = 0.1


class ConvNet:
    def __init__(self, briefing: Briefing, steps: int = 0) -> None:
        assert briefing.vocabulary.words
        self.briefing, self.words = briefing, briefing.vocabulary.words
        self.steps = steps or convnet_steps(briefing.effort, variety(briefing.train))
        self.data = TrainingData(briefing, self.steps)
        recordings, chains = self.data.examination()
        examined = recordings + chains

        def attempt(fallback: bool) -> tuple[WordNet, float]:
            net = self._train(fallback)
            return net, self._merit(examined, self._hear(net, examined), DECODERS[0], "bag_leak")

        self.net = train_with_retry(briefing, attempt)
        strings = chains or recordings
        heard = self._hear(self.net, strings)
        self.decoder = max(
            DECODERS, key=lambda decoder: self._merit(strings, heard, decoder, "leak", "bag_leak")
        )

    def _train(self, fallback: bool) -> WordNet:
        briefing = self.briefing
        seed_torch(briefing.seed, fallback)
        net = WordNet(*self.data.shape, self.data.front_end.spectral, len(self.words)).to(briefing.device)

        def loss_of(drawn: tuple[list[Labelled], np.random.Generator]) -> Tensor:
            batch, rng = drawn
            features = self.data.features(batch)
            if not fallback:
                features = augment_features(features, self.data.front_end, rng)
            with mixed_precision(briefing.device):
                output = net(*features.padded())
            return net.loss(output, [each.words for each in batch])

        train(
            net, muon_and_adam(net, _FALLBACK_RATE if fallback else _LEARNING_RATE, _WEIGHT_DECAY),
            lambda step, rng: (self.data.batch(step, rng), rng), loss_of,
            steps=self.steps, seed=(briefing.seed, fallback), progress=briefing.progress,
            key=briefing.key and fingerprint(briefing.key, self.words, self.steps, fallback),
        )  # fmt: skip
        return net

    def _hear(self, net: WordNet, examples: Sequence[Labelled]) -> list[Posteriors]:
        return list(self._listen(net, [example.release for example in examples]))

    def _listen(self, net: WordNet, releases: Sequence[Release]) -> Iterator[Posteriors]:
        for batch in in_batches(releases):
            with torch.no_grad():
                output = net(*self.data.front_end.features(batch, self.briefing.device).padded())
            for log_probs, frames, shares in zip(*(part.cpu().numpy() for part in output), strict=True):
                yield Posteriors(log_probs[:frames], shares)

    def _merit(
        self, examples: Sequence[Labelled], heard: Sequence[Posteriors], decoder: Decoder, *metrics: str
    ) -> float:
        """How far the errors lie below chance, in standard deviations."""
        references = [self._spell(example.words) for example in examples]
        guesses = [
            [self._spell(decoder(each, len(words))[0])] for each, words in zip(heard, references, strict=True)
        ]
        counts = count(references, guesses, self.briefing.vocabulary)
        gains = sum(counts.by_chance[metric] - counts.counted[metric] for metric in metrics)
        return float(np.sum(gains) / np.sqrt(sum(map(len, references)) / 4))

    def _spell(self, indices: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.words[index] for index in indices)

    def guess(self, intercepts: Sequence[Intercept]) -> Iterator[Guess]:
        heard = self._listen(self.net, [intercept.release for intercept in intercepts])
        for intercept, each in zip(intercepts, heard, strict=True):
            yield [" ".join(self._spell(string)) for string in self.decoder(each, intercept.word_count)]
