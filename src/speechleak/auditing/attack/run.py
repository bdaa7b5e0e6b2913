"""From one recording or release to guesses, a transcript and audio."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from speechleak.attackers.asr.models.hub import check_language
from speechleak.attackers.interface import Briefing, Intercept, guesses_of
from speechleak.attackers.registry import AsrKind, AttackerSpec, ConvNetKind
from speechleak.audio.releases import Release, Waveform, is_silent
from speechleak.audio.writing import release_suffix, write_release
from speechleak.auditing.attack.release import conformed, read_source, release_of
from speechleak.auditing.planning.plan import MOST_WORDS, software_fingerprint
from speechleak.auditing.planning.probing import probed
from speechleak.auditing.running.execution import Progress, cores
from speechleak.base.errors import SpeechleakError, notify
from speechleak.base.seeds import fingerprint, seed_for
from speechleak.corpora.corpus import content_fingerprint
from speechleak.corpora.sources import NO_CORPUS, spoken_or_refused, synthetic_talk
from speechleak.corpora.splits import Split, training_split
from speechleak.corpora.survey import survey
from speechleak.corpora.trials import LONGEST_CHAIN, Recorded
from speechleak.learning.enhancement.restorer import Enhance
from speechleak.metrics.vocabulary import Vocabulary
from speechleak.obfuscations.channel import Channel
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.obfuscations.protect import check_apart
from speechleak.restorers.unshred.restorer import Unshred

_MOST_THREADS = 4
_SECONDS_A_WORD, _SPARE_S = 1, 2


class LikelyString(NamedTuple):
    text: str
    probability: float


@dataclass(frozen=True, eq=False)
class Attack:
    guesses: list[LikelyString]
    """The likeliest first."""
    transcript: str | None
    """What an untuned recogniser hears in the restored audio; None if there was no recogniser."""
    release: Release
    restored: Waveform
    files: list[Path]

    def as_dict(self) -> dict[str, Any]:
        return {"guesses": [guess._asdict() for guess in self.guesses], "transcript": self.transcript}


def run_attack(
    obfuscation: Obfuscation,
    source: Path | Release,
    vocabulary: Vocabulary,
    *,
    released: bool,
    length: int | None,
    seed: int | None,
    out: Path | None,
    progress: Progress,
) -> Attack:
    _check(obfuscation, vocabulary, length)
    name = source.name if isinstance(source, Path) else ""
    try:
        given = read_source(source)
        release = given if released else release_of(given, obfuscation, seed, name)
        progress(0, "Preparing the attacker's own speech")
        split = training_split(survey(spoken_or_refused(NO_CORPUS, vocabulary).saying(vocabulary))[0], 0)
        key = fingerprint(software_fingerprint(), obfuscation.fingerprint())
        channel = probed(Channel(obfuscation, key=key, keeps_channels=True), split.train)
        assert channel.silence
        attacked = conformed(release, channel.silence, obfuscation)
    except SpeechleakError as error:
        raise SpeechleakError(str(error) if name in str(error) else f"{source}: {error}") from error
    names = [f"release{release_suffix(release, '.wav')}"] * (not released) + ["restored.wav"]
    files = [out / name for name in names] if out else []
    for file in files if isinstance(source, Path) else ():
        check_apart(Path(str(source)), file)

    from speechleak.learning.accelerators import on_threads  # It loads PyTorch.

    with on_threads(min(cores(), _MOST_THREADS)):
        restored = Enhance(channel)(attacked)
        for file, content in zip(files[::-1], (restored, release), strict=False):
            write_release(file, [content], obfuscation.describe(full=True))
        # A model that passes over other talk also misses more words, so it serves only where needed.
        in_talk = length is not None and attacked.seconds > _SPARE_S + length * _SECONDS_A_WORD
        guesses = _guesses(attacked, _briefing(channel, split, vocabulary, in_talk, progress), length)
        progress(1, "Transcribing the restored audio")
        return Attack(guesses, _transcript(restored, vocabulary), release, restored, files)


def _check(obfuscation: Obfuscation, vocabulary: Vocabulary, length: int | None) -> None:
    if obfuscation.folder:
        raise SpeechleakError(
            "A folder has no releases of the attacker's own speech. Name the method, or audit it."
        )
    if not 2 <= len(vocabulary.words or ()) <= MOST_WORDS:
        raise SpeechleakError(
            f"Name 2 to {MOST_WORDS} sensitive words. The transcript is of all words anyway."
        )
    if length is not None and not 1 <= length <= LONGEST_CHAIN:
        raise SpeechleakError(f"--length counts the string's words, from 1 to {LONGEST_CHAIN}.")


def _briefing(
    channel: Channel, split: Split, vocabulary: Vocabulary, in_talk: bool, progress: Progress
) -> Briefing:
    doing = f"Training an attacker for {channel.obfuscation}, which is then cached"
    key = fingerprint("attack", channel.key, vocabulary.language, content_fingerprint(split.train), in_talk)
    talk = synthetic_talk("attackers", vocabulary) if in_talk else ()
    return Briefing(
        vocabulary, channel, split.train, split.validation, "standard", seed_for(0, "attacker"), key=key,
        context="around" if in_talk else "none", talk=talk,
        progress=lambda share: progress(share, doing), remark=notify,
    )  # fmt: skip


def _guesses(release: Release, briefing: Briefing, length: int | None) -> list[LikelyString]:
    unshred = Unshred.against(briefing.channel.obfuscation)
    reassembles = isinstance(unshred, Unshred) and unshred.reads(release)
    attacker = AttackerSpec(ConvNetKind(), Unshred if reassembles else None).build(briefing)
    (ranked,) = guesses_of(attacker, [Intercept(release, length or 0, Recorded())])
    return [LikelyString(each.text, math.exp(min(each.log_probability or 0, 0))) for each in ranked]


def _transcript(restored: Waveform, vocabulary: Vocabulary) -> str | None:
    if is_silent(restored):
        return ""
    kind = AsrKind(decode="open").in_language(vocabulary.language)
    try:
        check_language(kind.models[0], vocabulary.language)
    except SpeechleakError as error:  # The guesses need no download, so they are worth having without it.
        notify(f"There is no transcript. {str(error).splitlines()[0]}")
        return None
    recogniser = kind.build(Briefing(replace(vocabulary, words=None), Channel(), (), (), "standard", 0))
    return guesses_of(recogniser, [Intercept(restored, 0, Recorded())])[0][0].text
