"""One reader a layout. A reader returns None for a folder that is not of its kind."""

from collections.abc import Callable
from pathlib import Path

from speechleak.base.errors import SpeechleakError
from speechleak.base.storage import visible_files
from speechleak.corpora.corpus import Utterance
from speechleak.corpora.layouts import (
    audiomnist,
    fsdd,
    kaldi,
    librispeech,
    manifest,
    speech_commands,
    word_folders,
)

Reader = Callable[[Path, list[Path]], list[Utterance] | None]

LAYOUTS: dict[str, Reader] = {
    "manifest": manifest.read,
    "kaldi": kaldi.read,
    "librispeech": librispeech.read,
    "speech-commands": speech_commands.read,
    "audiomnist": audiomnist.read,
    "fsdd": fsdd.read,
    "word-folders": word_folders.read,
}
"""Tried in this order, each with the corpus's folder and the files below it."""


def read_folder(folder: Path) -> tuple[str, list[Utterance]]:
    """The layout's name and the utterances."""
    files = visible_files(folder)
    for layout, reader in LAYOUTS.items():
        if utterances := reader(folder, files):
            return layout, utterances
    raise SpeechleakError(
        f"{folder} holds no corpus in a known layout ({', '.join(LAYOUTS)}). "
        f"{word_folders.HOW_TO_NAME_SPEAKERS}"
    )
