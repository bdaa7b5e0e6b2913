from typing import Annotated

import typer

app = typer.Typer(no_args_is_help=True, help="Look at or empty the cache.")


@app.command()
def info() -> None:
    """Show where the cache is, and what it holds."""
    from speechleak.base import cache

    print(cache.root())
    for name, contents in cache.SECTIONS.items():
        print(f"  {name:10}{cache.size_bytes(name) / 1e6:10.1f} MB  {contents}")


@app.command()
def clear(
    sections: Annotated[
        list[str] | None,
        typer.Argument(help="downloads, audio, speech, features, models or jobs. Default: all."),
    ] = None,
) -> None:
    """Delete what is cached. Audit folders are not touched."""
    from speechleak.base import cache

    print(f"Freed {cache.clear(sections or list(cache.SECTIONS)) / 1e6:.1f} MB in {cache.root()}")
