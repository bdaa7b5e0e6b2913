"""An attacker that cannot see what a release holds finds no leak, so the obfuscation itself is asked."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array, Waveform, values
from speechleak.base.seeds import rng_for
from speechleak.corpora.corpus import Utterance
from speechleak.learning.analyses import FRAME_RATE_HZ
from speechleak.learning.blindness import dependence
from speechleak.learning.blindness.comparison import by_comparison, in_step
from speechleak.learning.blindness.coverage import erratic_share, whole_view
from speechleak.learning.blindness.outcome import Visibility
from speechleak.learning.front_end import FrontEnd
from speechleak.obfuscations.channel import Channel
from speechleak.restorers.pairs import Pair, Replay, draw_pairs, random_speech, replay_of, stretch

_PROBES, _PROBE_S, _FOLDER_S = 48, 3, 300
_FRAME = RATE_HZ // FRAME_RATE_HZ
_NUDGE = 17  # About a millisecond, and a prime, so that no usual frame length divides a delay.
_SOFTER = np.float32(0.97)
_IDENTIFIES, _FALLS_SHORT = 0.7, 0.15
_ERRATIC = 0.55


def visibility(
    channel: Channel, utterances: Sequence[Utterance], front_end: FrontEnd, seed: int
) -> Visibility:
    if front_end.perfect:
        return "read"
    # A detector's decisions flip at the slightest change, yet all that it lets through is plain to read.
    channel = replace(channel, obfuscation=channel.obfuscation.without_muting)
    rng = rng_for(seed, "blindness")
    if not (replay := replay_of(channel)):
        return by_comparison(draw_pairs(utterances, channel, _FOLDER_S, rng), front_end)
    delay = _delay(draw_pairs(utterances, channel, 4 * _PROBE_S, rng))
    length = min(max(_PROBE_S * RATE_HZ, 5 * delay), 30 * RATE_HZ)
    probes = [
        channel.condition.apply(random_speech(utterances, length, rng), rng).samples for _ in range(_PROBES)
    ]
    return _by_replay(probes, delay, replay, front_end, bool(channel.obfuscation.shuffle), rng)


def _delay(pairs: Sequence[Pair]) -> int:
    """In samples: whole steps of the release that are nearly whole frames of features, and a nudge."""
    release = max((pair.release for pair in pairs), key=lambda each: len(values(each)))
    step = RATE_HZ / release.rate_hz / stretch(pairs)
    if len({pair.release.rate_hz for pair in pairs}) > 1 and not isinstance(release, Waveform):
        return _NUDGE  # Its frames are shares of a recording, and lie on no grid in time.
    delays = step * np.arange(np.ceil(_FRAME / step), np.ceil(_FRAME / step) + 64)
    delay = delays[np.argmax(np.abs(delays / _FRAME - np.rint(delays / _FRAME)) < 0.07)]
    # Audio moves by whole samples, which leaves the rounding errors of a filter as they are.
    return round(delay + (step * round(_NUDGE / step) if isinstance(release, Waveform) else _NUDGE))


def _by_replay(
    probes: list[Array],
    delay: int,
    replay: Replay,
    front_end: FrontEnd,
    shuffles: bool,
    rng: np.random.Generator,
) -> Visibility:
    """Each probe is released twice as it is, once delayed and inverted, and once a little softer.

    No listener could tell these four apart. Every release has fresh randomness.
    """
    played = [spectra.pad(probe, 0, delay) for probe in probes]
    first, again = ([replay(probe, rng) for probe in played] for _ in range(2))
    delayed = [replay(spectra.pad(-probe, delay, 0), rng) for probe in probes]
    raw, lag = [list(map(values, side)) for side in (first, again)], round(delay / _FRAME)
    depends = dependence.raw_identification(*raw)
    follows = _follows(front_end.view.rows(first), front_end.view.rows(delayed), lag)
    if depends > max(_IDENTIFIES, follows + _FALLS_SHORT):
        return "unread"
    repeatable = all(map(np.array_equal, *raw, strict=True))
    if not (repeatable or shuffles) and dependence.repeats(list(map(_difference, *raw, strict=True))):
        return "partly read" if follows > _IDENTIFIES else "unread"
    if repeatable and all(np.array_equal(raw[0][0], other) for other in raw[0]):
        return "independent"
    if not repeatable and max(depends, follows) <= _IDENTIFIES:
        found = _with_fixed_randomness(probes, replay)
        return "unread" if found != "independent" and dependence.has_a_pattern(raw[0] + raw[1]) else found
    if not (shuffles or in_step(played, first, again, front_end)):
        return "partly read"
    softer = [replay(probe * _SOFTER, rng) for probe in played]
    erratic = 0.0
    for altered, shift, late in ((delayed, lag, delay - lag * _FRAME), (softer, 0, 0)):
        # The features may leave out a part of the release, so it is looked at whole.
        whole = whole_view(list(map(Pair, played, first, strict=True)), above_rounding=altered is softer)
        erratic = max(erratic, erratic_share(whole(first, 0), whole(again, 0), whole(altered, late), shift))
        if not front_end.spectral:
            rows = front_end.view.rows
            erratic = max(erratic, erratic_share(rows(first), rows(again), rows(altered), shift))
    return "partly read" if erratic > _ERRATIC or dependence.low_bits_outlast_noise(*raw) else "read"


def _difference(one: Array, other: Array) -> Array:
    """What randomness alone adds to a release."""
    return one[: len(other)] - other[: len(one)]


def _follows(features: list[Array], delayed: list[Array], lag: int) -> float:
    """How well features identify a probe: frame by frame, forwards or backwards, or by their mean."""
    shifted = ([np.roll(rows, shift, axis=0) for rows in delayed] for shift in (lag, -lag))
    means = ([rows.mean(axis=0) for rows in side] for side in (features, delayed))
    return max(
        dependence.identification(*means), *(dependence.identification(features, each) for each in shifted)
    )


def _with_fixed_randomness(probes: list[Array], replay: Replay) -> Visibility:
    def released(probe: Array, key: int) -> Array:
        return values(replay(probe, rng_for("key", key)))

    if not np.array_equal(released(probes[0], 0), released(probes[0], 0)):
        return "like noise"
    one, other = (
        [released(probe, key) for key, probe in enumerate(side)] for side in (probes[1:], probes[:-1])
    )
    if all(map(np.array_equal, one, other, strict=True)):
        return "independent"
    return "unread" if dependence.holds_its_randomness(one, other) else "keyed"
