"""`mfcc-dnn`: the paper's digit classifier."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import scipy.fft
import torch
from torch import Tensor, nn

from speechleak.attackers.interface import Briefing, Candidate, Guess, Intercept, OracleIntercept
from speechleak.attackers.word_search import likeliest_choices
from speechleak.audio import spectra
from speechleak.audio.releases import Array, Features, Release, Spectrogram, Waveform
from speechleak.audio.resampling import at_rate
from speechleak.base.seeds import fingerprint, rng_for
from speechleak.corpora.trials import Boundaries, Chain, Recorded, Single, make_trials
from speechleak.learning.training import seed_torch, train

COEFFICIENTS, MEL_BANDS, WIDTH = 13, 128, 128
BATCH, EPOCHS, LEARNING_RATE = 32, 10, 1e-3
_COSINES = scipy.fft.dct(np.eye(MEL_BANDS, dtype=np.float32), norm="ortho")[:, :COEFFICIENTS].copy()


def statistics(release: Release, spans: Boundaries | None = None) -> Array:
    """Mean and variance over time of librosa's MFCCs: one row for the release, or one for each span."""
    if isinstance(release, Waveform):
        release = Spectrogram(spectra.power_spectrogram(at_rate(release)), spectra.FRAME_RATE_HZ)
    rows = []
    for frames in [release.frames] if spans is None else [_between(release, *span) for span in spans]:
        if isinstance(release, Spectrogram):
            mel = spectra.bin_power(Spectrogram(frames, release.rate_hz)) @ spectra.mel_filters(MEL_BANDS)
            levels = 10 * np.log10(np.maximum(mel, max(1e-10, mel.max() * 1e-8)))
            frames = levels @ _COSINES
        mean = frames.sum(axis=0) / len(frames)
        rows.append(np.concatenate([mean, ((frames - mean) ** 2).sum(axis=0) / len(frames)]))
    return np.stack(rows)


def _between(release: Features, start_s: float, end_s: float) -> Array:
    """As in the paper, each kept frame is repeated until the next one."""
    moments = np.arange(start_s, end_s, 1 / max(release.rate_hz, spectra.FRAME_RATE_HZ))
    return release.frames[np.minimum((moments * release.rate_hz + 1e-6).astype(int), len(release.frames) - 1)]


class Classifier(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, inputs: int, words: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("spread", torch.ones(inputs))
        self.layers = nn.Sequential(
            nn.Linear(inputs, WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, words),
        )

    def forward(self, rows: Tensor) -> Tensor:
        return self.layers((rows - self.mean) / self.spread)


class MfccDnn:
    """Trains on words in the form that it will meet: as recorded, padded, or cut from a release."""

    def __init__(self, briefing: Briefing) -> None:
        assert briefing.vocabulary.words
        self.briefing, self.words = briefing, briefing.vocabulary.words
        self.classifier = cache(self._train)

    def _train(self, modality: Recorded | Single, cut: bool, inputs: int) -> Classifier:
        briefing = self.briefing
        trials = make_trials([u for u in briefing.train if len(u.words) == 1], modality, briefing.seed)
        labels = torch.tensor([self.words.index(trial.words[0]) for trial in trials])
        seed_torch(briefing.seed)
        classifier = Classifier(inputs, len(self.words))

        def rows() -> Iterator[Array]:
            for trial in trials:
                speech = trial.speech()
                yield statistics(
                    briefing.channel.release(speech, rng_for(trial.seed)), speech.boundaries if cut else None
                )

        @cache  # Never called if the weights are cached.
        def table() -> Tensor:
            found = torch.from_numpy(np.concatenate(list(rows()))).float()
            classifier.mean, classifier.spread = (
                found.mean(dim=0),
                found.std(dim=0, correction=0).clamp(min=1e-12),
            )
            return found

        @cache
        def batches(epoch: int) -> Sequence[Tensor]:
            return torch.from_numpy(rng_for(briefing.seed, "epoch", epoch).permutation(len(trials))).split(
                BATCH
            )

        def draw(step: int, rng: np.random.Generator) -> Tensor:
            epoch, place = divmod(step, len(batches(0)))
            return batches(epoch)[place]

        def loss_of(batch: Tensor) -> Tensor:
            return nn.functional.cross_entropy(classifier(table()[batch]), labels[batch])

        train(
            classifier,
            lambda: [torch.optim.Adam(classifier.parameters(), LEARNING_RATE, fused=True)],
            draw,
            loss_of,
            steps=EPOCHS * len(batches(0)),
            seed=briefing.seed,
            schedule=lambda done: 1,
            largest_gradient=None,
            key=briefing.key and fingerprint(briefing.key, self.words, modality, cut),
        )
        return classifier

    def guess(self, intercepts: Sequence[Intercept]) -> Iterator[Guess]:
        text_of = self.briefing.vocabulary.text_of
        for log_probs in map(self._log_probs, intercepts):
            yield [Candidate(text_of(string), score) for string, score in likeliest_choices(log_probs)]

    def score(self, intercepts: Sequence[Intercept], texts: Sequence[Sequence[str]]) -> Iterator[list[float]]:
        vocabulary = self.briefing.vocabulary
        for log_probs, asked in zip(map(self._log_probs, intercepts), texts, strict=True):
            yield [
                float(log_probs[range(len(string)), string].sum())
                if len(string) == len(log_probs)
                else -np.inf
                for string in (vocabulary.indices(vocabulary.normalise(text)) for text in asked)
            ]

    def _log_probs(self, intercept: Intercept) -> Array:
        """Positions × words."""
        spans = intercept.boundaries if isinstance(intercept, OracleIntercept) else None
        modality = intercept.modality
        rows = torch.from_numpy(statistics(intercept.release, spans)).float()
        form = Single(gap=modality.gap) if isinstance(modality, Chain) else modality
        assert isinstance(form, Recorded | Single)
        classifier = self.classifier(form, spans is not None, rows.shape[1])
        with torch.no_grad():
            return classifier(rows).log_softmax(dim=1).numpy()
