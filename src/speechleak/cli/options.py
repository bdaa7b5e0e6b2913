"""Options that several commands share."""

from typing import Annotated, Any

import typer

Words = Annotated[
    str | None,
    typer.Option(
        metavar="W,W,…", help="The sensitive words, or 'all'. Default: the digits; all for read speech."
    ),
]
Language = Annotated[
    str | None, typer.Option(metavar="CODE", help="What the words are spoken in, such as de. Default: en.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Seed = Annotated[int | None, typer.Option(help="Fixes splits, trials and training. Default: 0.")]
Channel = Annotated[int | None, typer.Option(help="Use this channel, counting from 1. Default: their mean.")]
SkipBad = Annotated[bool, typer.Option("--skip-bad", help="Leave out unusable recordings, and list them.")]
Noise = Annotated[str | None, typer.Option(metavar="FOLDER", help="Noise to add before the obfuscation.")]
Snr = Annotated[
    list[float] | None, typer.Option(metavar="DB", help="Speech level above that noise. Repeatable.")
]
Room = Annotated[
    list[str] | None,
    typer.Option(metavar="FOLDER|SECONDS", help="Impulse responses, or a reverberation time. Repeatable."),
]
Distance = Annotated[
    list[float] | None,
    typer.Option(metavar="M", help="Metres from the speaker to the microphone. Repeatable."),
]
Ambient = Annotated[
    list[float] | None,
    typer.Option(metavar="DBA", help="The background's level: traffic, or --noise. Repeatable."),
]


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Only what the user typed, so that it overrides a study file and nothing else does."""
    return {
        name: value
        for name, value in options.items()
        if value is not None and value is not False and value != []
    }
