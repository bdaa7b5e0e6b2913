"""`convnet`: an informed attacker for any vocabulary and any obfuscation, which needs no boundaries."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from speechleak.attackers import effort
from speechleak.attackers.convnet.data import TrainingData, TrainingExample
from speechleak.attackers.convnet.decoding import DECODERS, FORWARDS, Decoder, Posteriors
from speechleak.attackers.convnet.network import WordNet
from speechleak.attackers.interface import Briefing, Candidate, Guess, Intercept
from speechleak.attackers.scoring import score_known_length
from speechleak.attackers.validation import Labelled, train_with_retry, validation_score, validation_set
from speechleak.audio.releases import Release
from speechleak.base.seeds import fingerprint
from speechleak.learning.accelerators import mixed_precision
from speechleak.learning.batches import in_batches
from speechleak.learning.feature_augmentation import augment_features
from speechleak.learning.optimisers import muon_and_adam
from speechleak.learning.training import seed_torch, train
from speechleak.metrics.counts import count
from speechleak.metrics.figures import LEAKS
from speechleak.metrics.vocabulary import Words

_LEARNING_RATE, _FALLBACK_RATE = 2.5e-3, 6e-4
_WEIGHT_DECAY = 0.1


class ConvNet:
    def __init__(self, briefing: Briefing, steps: int = 0) -> None:
        self.briefing, self.vocabulary = briefing, briefing.vocabulary
        self.steps = steps or effort.convnet_steps(briefing.effort, effort.variety(briefing.train))
        self.data = TrainingData(briefing, self.steps)
        self.front_end = self.data.front_end
        recordings, chains = validation_set(briefing)

        def attempt(fallback: bool) -> tuple[tuple[WordNet, Decoder], float]:
            self.net = self._train(fallback)
            self.decoder = self._best_decoder(chains or recordings)
            return (self.net, self.decoder), validation_score(recordings + chains, self._log_probabilities)

        self.net, self.decoder = train_with_retry(briefing, attempt)

    def guess(self, intercepts: Sequence[Intercept]) -> Iterator[Guess]:
        outputs = self._posteriors([intercept.release for intercept in intercepts])
        for intercept, posteriors in zip(intercepts, outputs, strict=True):
            ranked = self.decoder.best(posteriors, intercept.word_count)
            yield [Candidate(self.vocabulary.text_of(string), score) for string, score in ranked]

    def score(self, intercepts: Sequence[Intercept], texts: Sequence[Sequence[str]]) -> Iterator[list[float]]:
        return score_known_length(self._log_probabilities, self.vocabulary, intercepts, texts)

    def _log_probabilities(
        self, releases: Sequence[Release], transcripts: Sequence[Sequence[Words]]
    ) -> Iterator[list[float]]:
        for posteriors, asked in zip(self._posteriors(releases), transcripts, strict=True):
            yield [
                self.decoder.log_probability(posteriors, self.vocabulary.indices(words)) for words in asked
            ]

    def _train(self, fallback: bool) -> WordNet:
        briefing, front_end, words = self.briefing, self.front_end, self.vocabulary.words
        assert words
        seed_torch(briefing.seed, fallback)
        net = WordNet(*front_end.shape, front_end.spectral, len(words)).to(briefing.device)

        def loss_of(drawn: tuple[list[TrainingExample], np.random.Generator]) -> Tensor:
            batch, rng = drawn
            features = self.data.features(batch)
            if not fallback:
                features = augment_features(features, front_end, rng)
            with mixed_precision(briefing.device):
                output = net(*features.padded())
            return net.loss(output, [self.vocabulary.indices(example.words) for example in batch])

        train(
            net, muon_and_adam(net, _FALLBACK_RATE if fallback else _LEARNING_RATE, _WEIGHT_DECAY),
            lambda step, rng: (self.data.batch(step, rng), rng), loss_of,
            steps=self.steps, seed=(briefing.seed, fallback), progress=briefing.progress,
            key=briefing.key and fingerprint(briefing.key, words, self.steps, fallback),
        )  # fmt: skip
        return net

    def _posteriors(self, releases: Sequence[Release]) -> Iterator[Posteriors]:
        for batch in in_batches(releases):
            with torch.no_grad():
                output = self.net(*self.front_end.features(batch, self.briefing.device).padded())
            for log_probs, frames, shares in zip(*(part.cpu().numpy() for part in output), strict=True):
                yield Posteriors(log_probs[:frames], shares)

    def _best_decoder(self, examples: Sequence[Labelled]) -> Decoder:
        """The one whose errors, in order and not, lie furthest below chance."""
        if not examples:
            return FORWARDS
        outputs = list(self._posteriors([example.release for example in examples]))
        references = [self.vocabulary.sensitive(example.words) for example in examples]

        def gain(decoder: Decoder) -> float:
            strings = (
                decoder.best(each, len(words))[0][0] for each, words in zip(outputs, references, strict=True)
            )
            guesses = [[tuple(self.vocabulary.text_of(string).split())] for string in strings]
            counts = count(references, guesses, self.vocabulary)
            return float(np.sum(sum(counts.by_chance[leak] - counts.counted[leak] for leak in LEAKS)))

        return max(DECODERS, key=gain)
