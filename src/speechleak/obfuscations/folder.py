"""Audio that a recorder has already processed."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from speechleak.audio.files import is_recording, read_whole
from speechleak.audio.releases import Release, Waveform
from speechleak.base.errors import BadAudioError, SpeechleakError
from speechleak.base.seeds import fingerprint
from speechleak.base.storage import file_digest, visible_files
from speechleak.corpora.corpus import Utterance
from speechleak.obfuscations.function import checked
from speechleak.obfuscations.method import Context, Method


@dataclass(frozen=True)
class Folder(Method):
    """Each release is the file with the corpus file's relative path, whatever its suffix."""

    written: str
    folder: Path

    name = "folder"

    @cached_property
    def _files(self) -> dict[PurePosixPath, Path]:
        if not self.folder.is_dir():
            raise SpeechleakError(f"There is no folder {self.folder}.")
        found: dict[PurePosixPath, Path] = {}
        for path in visible_files(self.folder):
            if is_recording(path) or path.suffix.lower() == ".npz":
                other = found.setdefault(
                    PurePosixPath(path.relative_to(self.folder).with_suffix("").as_posix()), path
                )
                if other != path:
                    raise SpeechleakError(f"Both {other} and {path} could be the release. Remove one.")
        return found

    def apply(self, mono: Waveform, context: Context) -> Release:
        return self._release(context.name)

    def problem_with(self, utterance: Utterance) -> str | None:
        """Why the utterance has no usable release, if so."""
        if utterance.start_s or utterance.end_s:
            raise SpeechleakError(
                f"{self.describe()} matches whole files, but {utterance.name} is cut by start,end. "
                "Write the trials as files with `speechleak corpus export`."
            )
        try:
            self._release(utterance.name)
        except SpeechleakError as error:
            return str(error)
        return None

    def _release(self, name: str) -> Release:
        path = self._files.get(PurePosixPath(name).with_suffix("")) if name else None
        if path is None:
            raise BadAudioError(self.folder / name, "does not exist")
        return checked(read_whole(path))

    def describe(self, *, full: bool = False) -> str:
        return f"folder:{self.written}"

    def fingerprint(self) -> str:
        return fingerprint([(str(name), file_digest(path)) for name, path in self._files.items()])
