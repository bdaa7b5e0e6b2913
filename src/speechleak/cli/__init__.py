"""The command. Each one imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import io
import sys
import warnings
from typing import Annotated

import typer

import speechleak
from speechleak.base.errors import SpeechleakError, SpeechleakWarning
from speechleak.base.termination import cleaning_up_if_terminated
from speechleak.cli import attack, audit, cache, corpus, obfuscate, preset, report, score, unshred

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (
    audit.audit,
    attack.attack,
    obfuscate.obfuscate,
    score.score,
    unshred.unshred,
    report.report,
    preset.preset,
):
    app.command()(command)
app.add_typer(corpus.app, name="corpus")
app.add_typer(cache.app, name="cache")


def _print_version(asked: bool) -> None:
    if asked:
        print(speechleak.__version__)
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Measure how much sensitive speech an informed attacker still recovers after an obfuscation."""


def _skip_last_collection() -> None:
    """Collecting garbage at the very end is a tenth of a repeated audit."""
    if "triton" not in sys.modules:  # Training loads it on Linux, and it would print what was not freed.
        gc.freeze()


def main() -> None:
    gc.set_threshold(20_000)  # Loading PyTorch would be interrupted a thousand times, to free nothing.
    atexit.register(_skip_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the terminal cannot show must not end the run.
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.simplefilter("once", SpeechleakWarning)
    warnings.formatwarning = lambda message, *_, **__: f"Note: {message}\n"
    try:
        with cleaning_up_if_terminated():
            app(prog_name="speechleak")
    except (SpeechleakError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
