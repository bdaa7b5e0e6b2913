"""Each obfuscation is tried before any training. That shows its faults at once, and what it does."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count

from speechleak.audio.releases import RATE_HZ, Release, values, with_values
from speechleak.auditing.running.release_cache import cached_release
from speechleak.base.cache import decided
from speechleak.base.errors import SpeechleakError
from speechleak.base.seeds import fingerprint, rng_for
from speechleak.corpora.corpus import Utterance
from speechleak.corpora.trials import Speech, as_one_word
from speechleak.obfuscations.channel import Channel
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.obfuscations.resample import LOWEST_HZ, Resample
from speechleak.obfuscations.silence import first_sounding_release
from speechleak.restorers.pairs import Pair, draw_speech
from speechleak.restorers.unshred.detection import observed_shred

_PROBED_S, _MOST_TRIED = 30, 200
_SLOW_S, _TIMED_CALLS = 0.02, 3


def probed(channel: Channel, utterances: Sequence[Utterance]) -> Channel:
    """The channel with a silent release of its kind, and with any shuffle that it is seen to do."""
    obfuscation, seeds = channel.obfuscation, count()

    def release_of(speech: Speech) -> Release:
        return cached_release(channel, speech, next(seeds))

    tried = utterances if obfuscation.folder else utterances[:: len(utterances) // _MOST_TRIED + 1]
    recordings = (replace(as_one_word(each.samples()), name=each.name) for each in tried)
    sample = first_sounding_release(str(obfuscation), release_of, recordings)
    if not (obfuscation.is_built_in or obfuscation.shuffle):
        speech = draw_speech(utterances, channel, _PROBED_S, rng_for("shuffle"))
        with suppress(SpeechleakError):  # It may take only the corpus's own lengths.
            if shred := observed_shred([Pair(each.samples, release_of(each)) for each in speech]):
                lower = [Resample(int(sample.rate_hz))] if LOWEST_HZ <= sample.rate_hz < RATE_HZ else []
                obfuscation = replace(obfuscation, observed=Obfuscation((*lower, shred)))
    if obfuscation.runs_code and not obfuscation.costly:
        # The answer is kept, so that a repeated audit trains the same attacker however busy the computer is.
        key = channel.key and fingerprint("slow", channel.key)
        if decided(key, lambda: _is_slow(obfuscation, utterances[0])):
            obfuscation = replace(obfuscation, slow=True)
    return replace(channel, obfuscation=obfuscation, silence=with_values(sample, 0 * abs(values(sample)[:1])))


def _is_slow(obfuscation: Obfuscation, utterance: Utterance) -> bool:
    speech = as_one_word(utterance.samples())
    for _ in range(_TIMED_CALLS):
        start = time.perf_counter()
        obfuscation.release(speech, rng_for("timing"))
        if time.perf_counter() - start < _SLOW_S * max(1, len(speech.samples) / RATE_HZ / 2):
            return False
    return True
