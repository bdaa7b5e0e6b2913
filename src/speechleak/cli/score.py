import json
from pathlib import Path
from typing import Annotated

import typer

from speechleak.cli.options import Json, Language


def score(
    reference: Annotated[
        Path,
        typer.Argument(metavar="REF", help="Lines of 'id words…' or 'words… (id)', or a table with id,text."),
    ],
    hypothesis: Annotated[Path, typer.Argument(metavar="HYP")],
    as_json: Json = False,
    words: Annotated[
        str | None,
        typer.Option(
            metavar="W,W,…",
            help="The sensitive words. Default: the digits, with every number scored digit by digit. "
            "For read speech give 'all'.",
        ),
    ] = None,
    language: Language = None,
) -> None:
    """WER, DRER and fuzzy DRER of any transcripts, in percent."""
    from speechleak.metrics import transcripts
    from speechleak.metrics.transcript_files import HYPOTHESIS_NAMES, read_transcripts

    references, speakers = read_transcripts(reference)
    hypotheses, _ = read_transcripts(hypothesis, HYPOTHESIS_NAMES)
    scores = transcripts.score(
        references, hypotheses, speakers=speakers, words=words, language=language or "en"
    )
    print(json.dumps(scores.as_dict()) if as_json else scores)
