from pathlib import Path
from typing import Annotated

import typer


def unshred(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A shredded recording.")],
    target: Annotated[Path, typer.Argument(metavar="OUT")],
    block: Annotated[
        float | None, typer.Option(metavar="MS", help="The block length. Default: estimated.")
    ] = None,
    scope: Annotated[
        str, typer.Option(help="What one shuffle covers: the recording, or such as 5s.")
    ] = "recording",
) -> None:
    """Put a shredded recording back in order, without its key."""
    from speechleak.restorers.unshred.reassembly import unshred_file

    block_ms = unshred_file(source, target, block, scope)
    print(f"Wrote {target}, from blocks of {block_ms:g} ms{'' if block else ' (estimated)'}")
