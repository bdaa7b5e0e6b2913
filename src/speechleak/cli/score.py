import json
from pathlib import Path
from typing import Annotated

import typer

from speechleak.cli.options import Words


def score(
    reference: Annotated[
        Path, typer.Argument(metavar="REF", help="Lines of 'id words…', or CSV with id,text.")
    ],
    hypothesis: Annotated[Path, typer.Argument(metavar="HYP")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    words: Words = None,
) -> None:
    """WER, DRER and fuzzy DRER of any transcripts, in percent."""
    from speechleak.metrics import transcripts

    references, speakers = transcripts.read_transcripts(reference)
    scores = transcripts.score(
        references, transcripts.read_transcripts(hypothesis)[0], speakers=speakers, words=words
    )
    print(json.dumps(scores.as_dict()) if as_json else scores)
