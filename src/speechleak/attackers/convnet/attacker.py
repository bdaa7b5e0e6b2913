"""`convnet`: an informed attacker for any vocabulary and any obfuscation, which needs no boundaries."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from speechleak.attackers import effort
from speechleak.attackers.convnet.acoustic_model import AcousticModel
from speechleak.attackers.convnet.data import EXTRA_SPEECH, TrainingData, TrainingExample
from speechleak.attackers.convnet.decoding import DECODERS, FORWARDS, Decoder, Posteriors, best_of_any_length
from speechleak.attackers.convnet.network import WordNet
from speechleak.attackers.convnet.spotting import windows_of
from speechleak.attackers.convnet.stopping import Leaks, gains_no_more, round_ends
from speechleak.attackers.interface import Briefing, Candidate, Guess, Intercept
from speechleak.attackers.scoring import score_known_length
from speechleak.attackers.training_speech import mostly_synthetic
from speechleak.attackers.validation import Labelled, train_with_retry, validation_score, validation_set
from speechleak.audio.releases import Release
from speechleak.base.cache import decided
from speechleak.base.seeds import fingerprint
from speechleak.corpora.corpus import hours_of
from speechleak.learning.accelerators import mixed_precision
from speechleak.learning.batches import Batch, in_batches
from speechleak.learning.feature_augmentation import augment_features
from speechleak.learning.mel_estimation import estimator_for
from speechleak.learning.optimisers import muon_and_adam
from speechleak.learning.training import seed_torch, train
from speechleak.metrics.counts import count
from speechleak.metrics.figures import LEAKS
from speechleak.metrics.numbers import DIGITS
from speechleak.metrics.vocabulary import Words

_LEARNING_RATE, _RATE_FROM_SCRATCH, _FAMILIAR_RATE = 1e-3, 2.5e-3, 2e-4
_NEW_WORDS_RATE, _FAMILIAR_STEPS = 1e-2, 0.3
_WEIGHT_DECAY = 0.1
_MUON_ROWS = 64  # Whole matrices take a quarter more time a step, and learn no better.
_LOUD_NOISE_DB = 0

_Drawn = tuple[int, list[list[TrainingExample]], np.random.Generator]


class ConvNet:
    def __init__(self, briefing: Briefing, steps: int = 0, without: str = "") -> None:
        self.briefing, self.vocabulary = briefing, briefing.vocabulary
        self.pretrained = "pretraining" not in without
        self.familiar = self.pretrained and _little_to_adapt_to(briefing)
        self.new_words = not set(self.vocabulary.words or ()) <= set(DIGITS)
        usual_steps = effort.convnet_steps(briefing.effort, effort.variety(briefing.train))
        word_steps = steps or math.ceil(
            usual_steps * (_FAMILIAR_STEPS if self.familiar and not self.new_words else 1)
        )
        extra_steps = effort.extra_speech_steps(word_steps, hours_of(briefing.extra_speech))
        self.ends = [extra_steps + end for end in ([steps] if steps else round_ends(briefing, word_steps))]
        self.data = TrainingData(briefing, self.ends, extra_steps, without.split("+"))
        self.front_end = self.data.front_end
        self.key = briefing.key and fingerprint(briefing.key, self.vocabulary.words, self.ends)
        self._trained = cache(self._train)
        fallback, decoder, remarks = decided(self.key, self._validated)
        self._use(self._trained(fallback)[0])
        self.decoder = DECODERS[decoder]
        for remark in remarks:
            briefing.remark(remark)

    def _use(self, net: WordNet) -> None:
        """What other weights gave is forgotten."""
        self.net = net
        self._outputs: WeakKeyDictionary[Release, Posteriors] = WeakKeyDictionary()

    @cached_property
    def _validation(self) -> tuple[list[Labelled], list[Labelled]]:
        return validation_set(self.briefing)

    def _validated(self) -> tuple[bool, int, list[str]]:
        """Whether the fallback is better, which decoder is best, and remarks on the training."""
        recordings, chains = self._validation
        remarks: list[str] = []

        def attempt(fallback: bool) -> tuple[tuple[bool, int], float]:
            net, steps = self._trained(fallback)
            self._use(net)
            # Quick effort and the clean control give no bound in any case.
            obfuscated = bool(self.briefing.channel.obfuscation.methods)
            if steps < self.ends[-1] and obfuscated and self.briefing.effort != "quick":
                remarks.append(effort.STOPPED_EARLY)
            self.decoder = self._best_decoder(chains or recordings)
            score = validation_score(recordings + chains, self._log_probabilities)
            return (fallback, DECODERS.index(self.decoder)), score

        return *train_with_retry(replace(self.briefing, remark=remarks.append), attempt), remarks

    def guess(self, intercepts: Sequence[Intercept]) -> Iterator[Guess]:
        outputs = self._remembered(
            [each.release for each in intercepts], [each.word_count for each in intercepts]
        )
        for intercept, posteriors in zip(intercepts, outputs, strict=True):
            words = intercept.word_count
            ranked = (
                self.decoder.best(posteriors, words)
                if words
                else best_of_any_length(self.decoder, posteriors)
            )
            yield [Candidate(self.vocabulary.text_of(string), score) for string, score in ranked]

    def score(self, intercepts: Sequence[Intercept], texts: Sequence[Sequence[str]]) -> Iterator[list[float]]:
        return score_known_length(self._log_probabilities, self.vocabulary, intercepts, texts)

    def _log_probabilities(
        self, releases: Sequence[Release], transcripts: Sequence[Sequence[Words]]
    ) -> Iterator[list[float]]:
        counts = [len(self.vocabulary.indices(asked[0])) if asked else 1 for asked in transcripts]
        for posteriors, asked in zip(self._remembered(releases, counts), transcripts, strict=True):
            yield self.decoder.log_probabilities(posteriors, list(map(self.vocabulary.indices, asked)))

    def _train(self, fallback: bool) -> tuple[WordNet, int]:
        """And the steps that it took."""
        briefing, front_end, words = self.briefing, self.front_end, self.vocabulary.words
        assert words
        seed_torch(briefing.seed, fallback)
        model = AcousticModel()
        # The second attempt starts from nothing, in case it was what the model knew that stood in its way.
        if pretrained := self.pretrained and not fallback:
            model.load_pretrained()
        estimator = estimator_for(front_end, briefing.channel, briefing.train, briefing.seed)
        net = WordNet(model, front_end.shape, estimator, words).to(briefing.device)

        def loss_of_group(form: int, group: list[TrainingExample], rng: np.random.Generator) -> Tensor:
            features, transcripts = self.data.features(group), [example.words for example in group]
            if not fallback:
                features = augment_features(features, front_end.view.analysis, rng)
            with mixed_precision(briefing.device):
                if form == EXTRA_SPEECH:
                    return net.spelling_loss(*features.padded(), transcripts)
                output = net(*features.padded())
            return net.loss(output, list(map(self.vocabulary.indices, transcripts)))

        def draw(step: int, rng: np.random.Generator) -> _Drawn:
            return self.data.form(step), self.data.batch(step, rng), rng

        def loss_of(drawn: _Drawn) -> Tensor:
            form, groups, rng = drawn
            sizes = torch.tensor([sum(len(example.words) for example in group) for group in groups])
            return torch.stack([loss_of_group(form, group, rng) for group in groups]) @ (sizes / sizes.sum())

        def enough() -> bool:
            self._use(net)
            now, before = self._validation_leaks(), Leaks(*net.leaks.tolist())
            net.leaks.copy_(torch.tensor(now))
            return gains_no_more(now, before)

        rate = _LEARNING_RATE if pretrained or fallback else _RATE_FROM_SCRATCH
        head_rate = rate
        if self.familiar and not fallback:
            rate, head_rate = _FAMILIAR_RATE, _NEW_WORDS_RATE if self.new_words else _FAMILIAR_RATE
        losses = train(
            net, lambda: muon_and_adam(net, rate, _WEIGHT_DECAY, head_rate, _MUON_ROWS), draw, loss_of,
            steps=self.ends[-1], pauses=self.ends[:-1], enough=enough, seed=(briefing.seed, fallback),
            progress=briefing.progress, key=self.key and fingerprint(self.key, fallback),
        )  # fmt: skip
        return net, len(losses)

    def _remembered(self, releases: Sequence[Release], counts: Sequence[int]) -> Iterable[Posteriors]:
        """Several hearings are scored again and again. In other talk, the output depends on the count too."""
        if self.briefing.context != "none":
            return self._posteriors(releases, counts)
        new = [release for release in releases if release not in self._outputs]
        self._outputs.update(zip(new, self._posteriors(new, ()), strict=True))
        return [self._outputs[release] for release in releases]

    def _posteriors(self, releases: Sequence[Release], counts: Iterable[int]) -> Iterator[Posteriors]:
        features = (self.front_end.features(batch, self.briefing.device) for batch in in_batches(releases))
        if self.briefing.context == "none":
            yield from chain.from_iterable(map(self._heard, features))
            return
        compact = self.briefing.context == "around"
        for rows, words in zip((row for batch in features for row in batch.rows()), counts, strict=True):
            (whole,) = self._heard(Batch.stacked([rows]))
            parts = windows_of(rows, words) if compact else []
            # The whole release is a window too, for a string that is spoken slowly.
            windows = [whole, *(self._heard(Batch.stacked(parts)) if parts else ())]
            yield whole._replace(windows=[each.log_probs for each in windows], compact=compact)

    def _heard(self, features: Batch) -> list[Posteriors]:
        with mixed_precision(self.briefing.device), torch.no_grad():
            output = (part.cpu().numpy() for part in self.net(*features.padded()))
        return [
            Posteriors(log_probs[:frames], shares) for log_probs, frames, shares in zip(*output, strict=True)
        ]

    def _validation_leaks(self) -> Leaks:
        recordings, chains = self._validation
        return self._leaks(recordings + chains, [self._best_decoder(chains or recordings)])[0]

    def _best_decoder(self, examples: Sequence[Labelled]) -> Decoder:
        """The one with the highest leaks, in order and not."""
        return DECODERS[np.argmax(np.sum(self._leaks(examples, DECODERS), axis=1))] if examples else FORWARDS

    def _leaks(self, examples: Sequence[Labelled], decoders: Sequence[Decoder]) -> list[Leaks]:
        references = [self.vocabulary.sensitive(example.words) for example in examples]
        outputs = list(
            self._remembered([example.release for example in examples], list(map(len, references)))
        )

        def leaks(decoder: Decoder) -> Leaks:
            strings = (
                decoder.best(each, len(words))[0][0] for each, words in zip(outputs, references, strict=True)
            )
            guesses = [[tuple(self.vocabulary.text_of(string).split())] for string in strings]
            counts = count(references, guesses, self.vocabulary)
            sums = ((counts.counted[leak].sum(), counts.by_chance[leak].sum()) for leak in LEAKS)
            return Leaks(*(float(100 * (chance - errors) / max(chance, 1)) for errors, chance in sums))

        return list(map(leaks, decoders))


def _little_to_adapt_to(briefing: Briefing) -> bool:
    """Pretraining had this method, and there is too little real speech to keep it from forgetting."""
    return (
        briefing.channel.obfuscation.is_built_in
        and briefing.channel.obfuscation.keeps_time  # Pretraining could not align words with a shuffle.
        and briefing.channel.condition.speech_above_noise_db > _LOUD_NOISE_DB  # It seldom had louder noise.
        and mostly_synthetic(briefing)
        and all(utterance.synthetic for utterance in briefing.extra_speech)
    )
