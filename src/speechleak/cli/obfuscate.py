from pathlib import Path
from typing import Annotated

import typer

from speechleak.base.errors import some


def obfuscate(
    spec: Annotated[
        str, typer.Argument(metavar="SPEC", help="Such as smooth:125 or resample:800+shred:100.")
    ],
    source: Annotated[Path, typer.Argument(metavar="IN", help="A recording, or a folder of them.")],
    target: Annotated[Path, typer.Argument(metavar="OUT")],
    seed: Annotated[
        int | None, typer.Option(help="Makes shuffles repeatable, for anyone who knows it.")
    ] = None,
) -> None:
    """Obfuscate a file or a folder tree."""
    from speechleak.obfuscations.protect import obfuscate_files

    written, left_out = obfuscate_files(spec, source, target, seed)
    print(f"Wrote {written[0]}" if len(written) == 1 else f"Wrote {len(written)} files to {target}")
    if left_out:
        print(f"Not audio, and so not copied: {some(list(map(str, left_out)))}")
