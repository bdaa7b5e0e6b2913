"""What the layouts that carry their labels in file names share."""

import re
from pathlib import Path

from speechleak.audio.files import is_recording
from speechleak.base.errors import SpeechleakError, some


def name_within(folder: Path, path: Path) -> str:
    return "/".join(path.parts[len(folder.parts) :])


def matching(files: list[Path], pattern: str, layout: str) -> dict[Path, re.Match[str]]:
    """The recordings whose `folder/stem` fits, if most do. One that does not is never passed over."""
    recordings = list(filter(is_recording, files))
    expression = re.compile(pattern)
    found = {
        path: match
        for path in recordings
        if (match := expression.fullmatch(f"{path.parent.name}/{path.stem}"))
    }
    if 2 * len(found) <= len(recordings):
        return {}
    if strays := [str(path) for path in recordings if path not in found]:
        raise SpeechleakError(
            f"This looks like {layout}, but {some(strays)} is not named that way. Rename or move it."
        )
    return found
