import re
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from speechleak.cli.options import Json, Language, Words
from speechleak.cli.output import only_json_on_stdout, print_json


def attack(
    spec: Annotated[str, typer.Argument(metavar="SPEC", help="The obfuscation, such as smooth:125.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recording of up to two minutes.")],
    released: Annotated[bool, Option("--released", help="FILE is obfuscated already.")] = False,
    length: Annotated[
        int | None,
        Option(metavar="N", help="How many words the string has. Default: the attacker finds out."),
    ] = None,
    words: Words = None,
    language: Language = None,
    seed: Annotated[int | None, Option(help="Makes a shuffle repeatable.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For the release and restored.wav. Default: in attacks/.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Obfuscate one recording, guess the digits in it, and restore it for listening."""
    from speechleak import api
    from speechleak.report import terminal

    folder = out or Path("attacks", re.sub(r"\W+", "-", f"{file.stem[:60]} {spec[:60]}").strip("-"))
    with only_json_on_stdout(as_json), terminal.progress_bar() as progress:
        found = api.attack(
            spec, file, released=released, length=length, words=words, language=language or "en", seed=seed,
            out=folder, progress=progress,
        )  # fmt: skip
    if as_json:
        print_json(found.as_dict())
    else:
        terminal.show_attack(found)
