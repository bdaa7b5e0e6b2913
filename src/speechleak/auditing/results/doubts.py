"""A failed attack means something only if the attacker is shown to be able. This is what that takes."""

import math
from collections.abc import Iterator, Mapping, Sequence

from speechleak.attackers.effort import STOPPED_EARLY
from speechleak.auditing.results.records import FULL_EFFORT, Cell, Run
from speechleak.learning.blindness.outcome import Visibility
from speechleak.restorers.unshred.restorer import Unshred

CONTROL_LEAK = 50
_FEWEST_SPEAKERS = 10
_WIDEST_GAP = 30

_EXTRA_SPEECH = "Any transcribed speech, given with --extra-speech, also makes it stronger."
_ADVICE = "so treat it as leaking unless a secret key protects it."
_BLIND: dict[Visibility | None, str] = {
    "unread": f"This release carries the speech in a form that our attackers cannot read, {_ADVICE}",
    "partly read": (
        f"This release may carry part of the speech in a form that our attackers cannot read, {_ADVICE}"
    ),
    "unexplained": (
        "These releases hold more than their recordings explain. That may be noise, or the speech in a "
        f"form that our attackers cannot read, {_ADVICE[:-1]}: audit the method as a function or a program, "
        "which can be replayed."
    ),
    None: "This audit is from before attackers were checked for blindness: run it again.",
}
_UNTESTABLE = "rests on that key being sound and secret, which no audit can test."
_ASSUMPTIONS: dict[Visibility | None, str] = {
    "keyed": (
        "The release follows the speech once its randomness is fixed, as under a fresh key. This result "
        f"{_UNTESTABLE}"
    ),
    "like noise": (
        "The release looks like noise, and cannot be replayed. If it is speech under a key, this result "
        f"{_UNTESTABLE}"
    ),
}


def too_weak(run: Run, runs: Mapping[Cell, Run]) -> bool:
    """Its success counts, but its failure does not."""
    control = runs.get(run.cell.control)
    return control is None or control["leak"].value < CONTROL_LEAK


def reachable_leak(run: Run) -> float:
    """What the attacker could reach with any amount of speech: its leak on the speech that it learnt from.

    With more speech that figure falls and the leak on unseen speakers rises, until they meet.
    """
    return (
        run.on_training_speech.worst_leak.value
        if run.training and run.visibility in ("read", None)
        else -math.inf
    )


def assumption_of(runs: Sequence[Run]) -> str:
    return next((_ASSUMPTIONS[run.visibility] for run in runs if run.visibility in _ASSUMPTIONS), "")


def doubts_about(group: Sequence[Run], runs: Mapping[Cell, Run]) -> list[str]:
    """What keeps one verdict's runs from vouching for an upper bound, and what would mend it."""
    valid = [run for run in group if not run.invalid]
    strong = [run for run in valid if run.cell.spec.kind.has_front_end and not run.cell.spec.restorer]
    doubts = [f"No attack is valid, since {group[0].invalid}."] * (not valid)
    if strong:
        by_attacker = [list(_doubts_about_attacker(run, runs)) for run in strong]
        doubts.extend(sorted(by_attacker, key=len)[0])
    else:
        next_one = "convnet" if group[0].vocabulary.words else "asr-tuned"
        doubts.append(f"No strong attacker that knows the method was run: add --attacker {next_one}.")
    if any(run.shuffled for run in group) and not any(run.cell.spec.restorer is Unshred for run in valid):
        doubts.append(
            "Its pieces are rearranged, and no attacker reassembled them: add --attacker unshred+convnet."
        )
    if any(STOPPED_EARLY in run.remarks for run in valid):
        doubts.append(STOPPED_EARLY)
    if group[0].synthetic:
        doubts.append(
            "The voices are synthetic, so a failed attack shows nothing: audit real ones with --corpus."
        )
    if any(run["leak"].speakers < 2 for run in valid):
        doubts.append("One test speaker gives no interval: add speakers.")
    return doubts


def _doubts_about_attacker(run: Run, runs: Mapping[Cell, Run]) -> Iterator[str]:
    obfuscated = run.cell != run.cell.control
    if obfuscated and run.visibility in _BLIND:
        yield _BLIND[run.visibility]
    yield from run.untested
    if too_weak(run, runs):
        yield (
            f"The attackers are too weak, with under {CONTROL_LEAK} % leak even without obfuscation: add "
            "training speakers or raise --effort."
        )
    elif run.effort not in FULL_EFFORT:
        yield (
            f"The attackers were trained at {run.effort} effort, which may be too little: run --effort "
            "standard, without steps=."
        )
    elif run.visibility == "read" and not run.synthetic and STOPPED_EARLY not in run.remarks:
        yield from _too_little_speech(run)


def _too_little_speech(run: Run) -> Iterator[str]:
    name = run.cell.attacker
    if not run.cell.spec.kind.fits_training_speech:
        yield (
            f"{name} gains from far more speech and training than an audit gives it, so it bounds no leak: "
            f"audit a list of words with --attacker convnet. {_EXTRA_SPEECH}"
        )
    elif run.training_speakers < _FEWEST_SPEAKERS:
        yield (
            f"{name} had too little speech, from {run.training_speakers} real speakers for its rarest word: "
            f"train on {_FEWEST_SPEAKERS} or more. {_EXTRA_SPEECH}"
        )
    elif not run.training:
        yield (
            f"{name} was trained on speech that gives no such trials: train on recordings like the tested "
            "ones."
        )
    elif reachable_leak(run) > run.worst_leak.value + _WIDEST_GAP:
        yield (
            f"{name} had too little speech, since it recovers {reachable_leak(run):.0f} % of what it learnt "
            f"from, and {run.worst_leak.value:z.0f} % from unseen speakers: add training speakers. "
            f"{_EXTRA_SPEECH}"
        )


def without_remedy(doubt: str) -> str:
    weakness, colon, _ = doubt.partition(": ")
    return weakness + "." * bool(colon)
