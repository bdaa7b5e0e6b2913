"""Features, training and decoding on the accelerator, against the same code on the CPU."""

from functools import partial

import numpy as np
import torch
from timing import race

import speechleak
from speechleak.attackers.asr.finetuned import TunedAsr
from speechleak.attackers.asr.pretrained import Asr
from speechleak.attackers.convnet.attacker import ConvNet
from speechleak.attackers.interface import Briefing, Intercept
from speechleak.auditing.running.execution import threads_for
from speechleak.auditing.running.jobs import released
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.splits import splits
from speechleak.corpora.survey import survey
from speechleak.corpora.trials import Chain, make_trials
from speechleak.learning.accelerators import choose_device, on_threads
from speechleak.learning.batches import in_batches
from speechleak.obfuscations.channel import Channel
from speechleak.obfuscations.pipeline import Obfuscation


def accelerator(data):
    device = choose_device("auto")
    if device == "cpu":
        yield "There is no accelerator to measure."
        return
    corpus = open_corpus(data / "gsc4")
    vocabulary = corpus.vocabulary()
    split = splits(survey(corpus.saying(vocabulary))[0], 0)[0]
    trials = make_trials(split.test, Chain(200, 4), 0)
    clean, smoothed = Channel(), Channel(Obfuscation.parse("smooth:125"))
    intercepts = {
        channel: [Intercept(released(trial, channel)[1], 4, trial.modality) for trial in trials]
        for channel in (clean, smoothed)
    }

    def briefing(channel, where):
        return Briefing(vocabulary, channel, split.train, split.validation[:40], "quick", 0, where)

    def drer(attacker, channel):
        guesses = [ranked[0].text for ranked in attacker.guess(intercepts[channel])]
        return speechleak.score([" ".join(trial.words) for trial in trials], guesses).drer.value

    def agree(ours, theirs):
        assert abs(ours - theirs) < 4
        return f"DRER {ours:.1f} against {theirs:.1f}"

    recognisers = {where: Asr(briefing(clean, where)) for where in (device, "cpu")}

    def features(where):
        batches = in_batches([intercept.release for intercept in intercepts[clean]])
        return torch.cat([row for batch in batches for row in recognisers[where].frames(batch)]).cpu()

    def decoded(where):
        return drer(recognisers[where], clean)

    def trained(attacker, steps, where):
        return drer(attacker(briefing(smoothed, where), steps=steps), smoothed)

    def as_a_job(run, uses_all_cores, where):
        with on_threads(threads_for(uses_all_cores, where)):
            return run(where)

    same_features = partial(np.testing.assert_allclose, atol=0.01)
    for work, run, uses_all_cores, check in (
        (f"Whisper's features of {len(trials)} PINs", features, True, same_features),
        ("`asr` decoding them", decoded, True, agree),
        ("`convnet`, 200 steps and decoding", partial(trained, ConvNet, 200), False, agree),
        ("`asr-tuned`, 12 steps and decoding", partial(trained, TunedAsr, 12), True, agree),
    ):
        job = partial(as_a_job, run, uses_all_cores)
        yield race(work, "the CPU", 1, partial(job, device), partial(job, "cpu"), check, 1)
