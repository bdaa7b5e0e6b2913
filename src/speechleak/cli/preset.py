from typing import Annotated

import typer


def preset(name: Annotated[str, typer.Argument(help="paper or thorough.")]) -> None:
    """Print a preset as a study file, to edit."""
    from speechleak.auditing.study import preset_file

    print(preset_file(name).read_text(encoding="utf-8"), end="")
