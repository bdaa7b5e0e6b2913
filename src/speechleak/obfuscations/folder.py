"""Audio that a recorder has already processed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from speechleak.audio.files import holds_frames, is_recording, read_whole
from speechleak.audio.releases import Release, Waveform
from speechleak.base.errors import BadAudioError, SpeechleakError
from speechleak.base.seeds import fingerprint
from speechleak.base.storage import file_digest, visible_files
from speechleak.corpora.corpus import Utterance
from speechleak.obfuscations.function import checked
from speechleak.obfuscations.method import Context, Method


@dataclass(frozen=True)
class Folder(Method):
    """Each release is the file with the recording's relative path, whatever its suffix.

    If all the files lie in one folder, it may also have the recording's bare name, or its utterance id.
    """

    written: str
    folder: Path

    name = "folder"

    def explain(self) -> str:
        return "was applied beforehand, by a recorder or program whose files were handed in"

    @cached_property
    def _files(self) -> dict[PurePosixPath, Path]:
        if not self.folder.is_dir():
            raise SpeechleakError(f"There is no folder {self.folder}.")
        found: dict[PurePosixPath, Path] = {}
        for path in visible_files(self.folder):
            if is_recording(path) or (holds_frames(path) and path.stem != "manifest"):
                other = found.setdefault(
                    PurePosixPath(path.relative_to(self.folder).with_suffix("").as_posix()), path
                )
                if other != path:
                    raise SpeechleakError(f"Both {other} and {path} could be the release. Remove one.")
        return found

    def apply(self, mono: Waveform, context: Context) -> Release:
        return self._release(context.name)

    def named(self, utterance: Utterance) -> Utterance:
        """The utterance under its id, if only that leads to its release."""
        is_span = utterance.start_s or utterance.end_s
        if (
            utterance.key
            and (is_span or not self._find(utterance.name))
            and self._find(name := f"{utterance.key}.wav")
        ):
            return replace(utterance, name=name)
        return utterance

    def problems_with(self, utterances: Sequence[Utterance]) -> list[str | None]:
        """For each utterance: why it has no usable release, if so."""
        claimed: dict[Path, Utterance] = {}
        for utterance in utterances:
            if (utterance.start_s or utterance.end_s) and utterance.name != f"{utterance.key}.wav":
                raise SpeechleakError(
                    f"{self.describe()} matches whole files, but {utterance.name} is cut by start,end. Name "
                    "its release after its utterance id, or write the trials as files with "
                    "`speechleak corpus export`."
                )
            if (path := self._find(utterance.name)) and (
                other := claimed.setdefault(path, utterance)
            ) is not utterance:
                raise SpeechleakError(
                    f"{path} could be the release of both {other.name} and {utterance.name}. Keep the "
                    "corpus's folders."
                )
        return [self._problem(utterance.name) for utterance in utterances]

    def _problem(self, name: str) -> str | None:
        try:
            self._release(name)
        except SpeechleakError as error:
            return str(error)
        return None

    @cached_property
    def _flat(self) -> dict[str, Path]:
        names = self._files
        return (
            {name.name: path for name, path in names.items()}
            if len({name.parent for name in names}) == 1
            else {}
        )

    def _find(self, name: str) -> Path | None:
        stem = PurePosixPath(name).with_suffix("")
        return self._files.get(stem) or self._flat.get(stem.name)

    def _release(self, name: str) -> Release:
        if not (path := name and self._find(name)):
            raise BadAudioError(self.folder / name, "does not exist")
        return checked(read_whole(path))

    def describe(self, *, full: bool = False) -> str:
        return f"folder:{self.written}"

    def fingerprint(self) -> str:
        return fingerprint([(str(name), file_digest(path)) for name, path in self._files.items()])
