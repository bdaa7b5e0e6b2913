"""A set of sound events: one folder a class."""

import re
from dataclasses import replace
from pathlib import Path

from speechleak.audio.files import recordings_in
from speechleak.base.errors import SpeechleakError
from speechleak.base.seeds import fingerprint
from speechleak.corpora.corpus import Corpus, Utterance

FOLDS = 5
# ESC-50 names a clip FOLD-SOURCE-…, and keeps all clips of one source recording in one fold.
_NAME = re.compile(r"(\d)-([^-]+).*")


def read_events(folder: Path, seed: int) -> Corpus:
    """A clip's `text` is its class, `split` its fold, and `speaker` the recording it is cut from."""
    clips = [
        Utterance(path, path.relative_to(folder).as_posix(), str(path), path.parent.name)
        for path in recordings_in(folder)
    ]
    if len({clip.text for clip in clips}) < 2:
        raise SpeechleakError(
            f"--events {folder} needs one folder of recordings for each of two or more classes."
        )
    names = [match for clip in clips if (match := _NAME.fullmatch(clip.path.stem))]
    if len(names) == len(clips) and len({match[1] for match in names}) > 1:
        clips = [
            replace(clip, split=match[1], speaker=match[2]) for clip, match in zip(clips, names, strict=True)
        ]
    else:
        dealt = sorted(clips, key=lambda clip: (clip.text, fingerprint(seed, clip.name)))
        clips = [
            replace(clip, split=str(number % FOLDS), speaker=clip.name) for number, clip in enumerate(dealt)
        ]
    return Corpus(folder.name, "events", tuple(replace(clip, words=(clip.text,)) for clip in clips))
