"""Obfuscating, features, reassembly and scoring against their peers."""

from functools import partial

import jiwer
import librosa
import numpy as np
import plain_script
from timing import Race, race, timed

import speechleak
from speechleak.attackers.mfcc_dnn import statistics
from speechleak.corpora.sources import open_corpus
from speechleak.metrics.numbers import DIGITS
from speechleak.obfuscations.pipeline import Obfuscation


def close(ours, theirs, tolerance=1e-4):
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a, b, rtol=0, atol=max(tolerance * np.abs(b).max(), 1.01 / 32768))


def obfuscating(data):
    clips = [utterance.samples() for utterance in open_corpus(data / "gsc4").utterances[::4]]
    hour = np.resize(np.concatenate(clips), 3600 * 16000)

    def ours(spec, part, recordings):
        return [getattr(speechleak.obfuscate(spec, samples, 16000), part) for samples in recordings]

    def theirs(method, value, recordings):
        return [method(samples, value) for samples in recordings]

    for size, recordings in ((f"{len(clips)} short clips", clips), ("one hour", [hour])):
        yield race(
            f"smooth:125, {size}",
            "`torch.stft` and a loop over frames",
            10,
            partial(ours, "smooth:125", "power", recordings),
            partial(theirs, plain_script.smooth, 125, recordings),
            close,
        )
        yield race(
            f"resample:800,filter=hann, {size}",
            "`torch.conv1d`",
            2,
            partial(ours, "resample:800,filter=hann", "samples", recordings),
            partial(theirs, plain_script.resample, 800, recordings),
            close,
        )


def features(data):
    utterances = open_corpus(data / "gsc4").utterances[::16]
    obfuscations = list(map(Obfuscation.parse, plain_script.SETTINGS))

    def ours():
        rng, speeches = (
            np.random.default_rng(0),
            (speechleak.Speech(utterance.samples()) for utterance in utterances),
        )
        return [statistics(each.release(speech, rng))[0] for speech in speeches for each in obfuscations]

    def theirs():
        rng, clips = (
            np.random.default_rng(0),
            (librosa.load(utterance.path, sr=16000)[0] for utterance in utterances),
        )
        powers = (
            plain_script.spectrogram(clip, spec, rng)[0] for clip in clips for spec in plain_script.SETTINGS
        )
        return list(map(plain_script.statistics, powers))

    work = f"{len(utterances)} files → 11 settings → MFCC statistics"
    yield race(work, "librosa, clip by clip", 5, ours, theirs, partial(close, tolerance=2e-3))


def scoring(data):
    rng = np.random.default_rng(0)
    spoken = rng.integers(10, size=(30_000, 10))
    heard = np.where(rng.random(spoken.shape) < 0.8, spoken, rng.integers(10, size=spoken.shape))
    references = [" ".join(DIGITS[digit] for digit in row) for row in spoken]
    guesses = [" ".join(DIGITS[digit] for digit in row[: rng.integers(8, 11)]) for row in heard]

    def theirs():
        counts = np.zeros((len(references), 2))
        for row, chunks in zip(counts, jiwer.process_words(references, guesses).alignments, strict=True):
            for chunk in chunks:
                missed = (chunk.ref_end_idx - chunk.ref_start_idx) * (chunk.type != "equal")
                row += (missed + (chunk.hyp_end_idx - chunk.hyp_start_idx) * (chunk.type == "insert"), missed)
        draws = [counts[rng.integers(len(counts), size=len(counts))].sum(axis=0) for _ in range(1000)]
        return 100 * np.vstack([counts.sum(axis=0), np.percentile(draws, (2.5, 97.5), axis=0)]) / spoken.size

    def check(ours, theirs):
        np.testing.assert_allclose([ours.wer.value, *ours.wer.bounds()], theirs[:, 0], atol=0.03)
        # jiwer breaks ties between alignments its own way, and so finds slightly fewer hits.
        np.testing.assert_allclose([ours.drer.value, *ours.drer.bounds()], theirs[:, 1], atol=0.5)

    work = "WER and DRER, 30,000 trials, 1,000 draws"
    yield race(
        work,
        "jiwer and a resampling loop",
        5,
        lambda: speechleak.score(references, guesses),
        theirs,
        check,
    )


def reassembly(data):
    sentences = (utterance.samples() for utterance in open_corpus(data / "librispeech/dev-clean").utterances)
    recordings = [samples[:159_500] for samples in sentences if len(samples) > 159_500][:30]
    releases = [speechleak.obfuscate("shred:100", samples, 16000, seed=0) for samples in recordings]
    _, seconds = timed(lambda: [speechleak.unshred(release, 100) for release in releases])
    yield Race(
        f"unshred, {len(releases)} recordings of 10 s at 100 ms",
        "real time",
        500,
        seconds,
        sum(r.seconds for r in releases),
    )
