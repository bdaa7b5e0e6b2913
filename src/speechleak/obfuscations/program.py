"""Any program that reads `{in}` and writes `{out}`."""

import re
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from speechleak.audio.files import read_whole
from speechleak.audio.releases import Release, Waveform
from speechleak.audio.writing import write_release
from speechleak.base import specs
from speechleak.base.errors import BadAudioError, SpeechleakError
from speechleak.base.seeds import fingerprint
from speechleak.base.storage import file_digest
from speechleak.base.termination import cleaning_up_if_terminated
from speechleak.obfuscations.function import checked
from speechleak.obfuscations.method import Context, Method

TIMEOUT_S = 60
_SPEC = re.compile(r"(?:run(?:,\s*timeout=([^:]+))?:)?(.*)", re.DOTALL)
_OUTPUT = re.compile(r"\{out\}(\.\w+)?")


@dataclass(frozen=True)
class Program(Method):
    """Runs without a shell. Both are WAV files, unless a suffix follows as in `{out}.opus`."""

    arguments: tuple[str, ...]
    timeout_s: float
    folder: Path

    name = "run"
    costly = True
    runs_code = True
    needs_range = True

    def explain(self) -> str:
        return f"passes the sound through the program {Path(self.arguments[0]).name}"

    @classmethod
    def parse(cls, spec: str) -> Program:
        timeout, command = _SPEC.fullmatch(spec).groups()  # type: ignore[union-attr]
        if "{in}" not in command or "{out}" not in command:
            raise SpeechleakError("A program needs both {in} and {out} among its arguments.")
        lexer = shlex.shlex(command, posix=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        lexer.escape = ""  # Windows paths keep their backslashes.
        try:
            arguments = tuple(lexer)
        except ValueError as error:
            raise SpeechleakError(f"{error}.") from error
        return cls(arguments, specs.quantity(timeout.removesuffix("s")) if timeout else TIMEOUT_S, Path.cwd())

    def describe(self, *, full: bool = False) -> str:
        timeout = f",timeout={self.timeout_s:g}" if self.timeout_s != TIMEOUT_S else ""
        words = (
            word if re.fullmatch(r"""[^\s'"]+""", word) else shlex.quote(word) for word in self.arguments
        )
        return f"run{timeout}:{' '.join(words)}"

    def fingerprint(self) -> str:
        """Covers the program and every script or other file that its arguments name."""
        named = [self.folder / argument for argument in self.arguments[1:] if len(argument) < 255]
        files = [self._executable(), *filter(Path.is_file, named)]
        return fingerprint(self.arguments, [file_digest(path) for path in files])

    def apply(self, mono: Waveform, context: Context) -> Release:
        suffix = next(
            match[1] or ".wav" for argument in self.arguments if (match := _OUTPUT.search(argument))
        )
        with cleaning_up_if_terminated(), tempfile.TemporaryDirectory(prefix="speechleak-") as scratch:
            source, target = Path(scratch, "in.wav"), Path(scratch, f"out{suffix}")
            write_release(source, [Waveform(mono.samples.clip(-1, 1), mono.rate_hz)])
            self._run(
                [
                    _OUTPUT.sub(lambda _: str(target), word).replace("{in}", str(source))
                    for word in self.arguments
                ]
            )
            try:
                release = checked(read_whole(target))
            except BadAudioError as error:
                raise SpeechleakError(f"The output of '{self.describe()}' {error.problem}.") from error
            if isinstance(release, Waveform) and suffix != ".wav":
                return replace(release, bits=min(16, 8 * target.stat().st_size / len(release.samples)))
            return release

    def _executable(self) -> Path:
        found = shutil.which(self.arguments[0]) or shutil.which(self.folder / self.arguments[0])
        if not found:
            raise SpeechleakError(f"The program '{self.arguments[0]}' is not installed, or not on the PATH.")
        return Path(found).absolute()

    def _run(self, arguments: list[str]) -> None:
        try:
            done = subprocess.run(
                [self._executable(), *arguments[1:]],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=self.timeout_s,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise SpeechleakError(
                f"'{self.describe()}' timed out after {self.timeout_s:g} s. Allow more with "
                "run,timeout=SECONDS:…"
            ) from error
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()[-500:]
            raise SpeechleakError(f"'{self.describe()}' failed with exit status {done.returncode}. {said}")
