"""One folder a word: `WORD/SPEAKER_anything.wav` or `WORD/SPEAKER/anything.wav`."""

import os
from pathlib import Path

from speechleak.audio.files import is_recording
from speechleak.base.errors import SpeechleakError
from speechleak.corpora.corpus import Utterance, by_speaker
from speechleak.corpora.layouts.naming import name_within

HOW_TO_NAME_SPEAKERS = (
    "Name the speakers, as WORD/SPEAKER_1.wav or WORD/SPEAKER/1.wav, or list the files in a CSV with the "
    "columns path,speaker,text. speechleak never splits by file: an attacker would meet the test voices."
)


def read(folder: Path, files: list[Path]) -> list[Utterance] | None:
    recordings = list(filter(is_recording, files))
    if not recordings:
        return None
    top = Path(os.path.commonpath([path.parent for path in recordings]))
    utterances = []
    for path in recordings:
        word, *between = path.relative_to(top).parent.parts or ("",)
        named, separator, _ = path.stem.removeprefix(f"{word}_").partition("_")
        if not word or not (between or (named and separator)):
            raise SpeechleakError(f"The word or speaker of {path} is unknown. {HOW_TO_NAME_SPEAKERS}")
        utterances.append(Utterance(path, name_within(folder, path), between[0] if between else named, word))
    speakers = by_speaker(utterances).values()
    # "clip_1, clip_2, …" or a fresh number for each file names no speaker.
    if len(speakers) < 2 or all(len({utterance.text for utterance in said}) < 2 for said in speakers):
        raise SpeechleakError(f"The speakers in {folder} are unknown. {HOW_TO_NAME_SPEAKERS}")
    return utterances
