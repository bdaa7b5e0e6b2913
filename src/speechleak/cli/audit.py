from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from speechleak.base.errors import SpeechleakError
from speechleak.cli.options import (
    Ambient,
    Channel,
    Distance,
    Json,
    Language,
    Noise,
    Room,
    Seed,
    SkipBad,
    Snr,
    Words,
    given,
)
from speechleak.cli.output import only_json_on_stdout, print_json

Several = list[str] | None


def audit(
    study_file: Annotated[
        Path | None, typer.Argument(metavar="[STUDY.toml]", help="Flags override it.")
    ] = None,
    preset: Annotated[
        str | None, Option(metavar="NAME", help="A study that ships: deployed, paper or thorough.")
    ] = None,
    corpus: Annotated[
        Several, Option(metavar="PATH|NAME", help="What to test on. Default: synthetic voices.")
    ] = None,
    train_corpus: Annotated[
        Several,
        Option(
            metavar="PATH|NAME",
            help="Train on this instead; A+B pools two. With none, attackers use only what they bring.",
        ),
    ] = None,
    extra_speech: Annotated[
        Several, Option(metavar="PATH|NAME", help="Any transcribed speech, which attackers learn from too.")
    ] = None,
    cross_corpus: Annotated[
        bool, Option("--cross-corpus", help="Train on each corpus and test on all.")
    ] = False,
    words: Words = None,
    language: Language = None,
    obfuscation: Annotated[
        Several,
        Option(
            metavar="SPEC",
            help="Such as smooth:125, resample:800, shred:100, module:function, "
            "'run:PROGRAM {in} {out}' or folder:PATH. A number may be a list, 300/500/800, or a range, "
            "200..2000.",
        ),
    ] = None,
    attacker: Annotated[
        Several,
        Option(
            metavar="NAME",
            help="mfcc-dnn, convnet, asr, asr-tuned, fused or module:Class; unshred+NAME reassembles first.",
        ),
    ] = None,
    modality: Annotated[
        Several,
        Option(
            metavar="M", help="recorded, single, chain:200,length=4, conversation,length=4 or continuous."
        ),
    ] = None,
    effort: Annotated[
        str | None,
        Option(metavar="quick|standard|thorough", help="Default: standard; quick on the built-in voices."),
    ] = None,
    seed: Seed = None,
    folds: Annotated[int | None, Option(metavar="K", help="Test every speaker once, in K folds.")] = None,
    channel: Channel = None,
    skip_bad: SkipBad = False,
    noise: Noise = None,
    snr: Snr = None,
    room: Room = None,
    distance: Distance = None,
    ambient: Ambient = None,
    known_speakers: Annotated[
        bool, Option("--known-speakers", help="Give attackers other recordings of the test speakers.")
    ] = False,
    utility: Annotated[
        bool, Option("--utility", help="Also measure bit rate, speech activity and speaker identity.")
    ] = False,
    events: Annotated[
        str | None, Option(metavar="FOLDER", help="Also measure sound events: one folder a class.")
    ] = None,
    activity_corpus: Annotated[
        str | None,
        Option(metavar="PATH|NAME", help="Speech for the activity measure. Default: the first corpus."),
    ] = None,
    activity_noise: Annotated[
        str | None, Option(metavar="FOLDER", help="Noise for it. Default: white, pink and brown.")
    ] = None,
    max_leak: Annotated[
        float | None,
        Option(
            metavar="PERCENT", help="Name the most useful setting that leaks less, and search ranges for it."
        ),
    ] = None,
    gate: Annotated[
        bool,
        Option(
            "--gate", help="Exit with status 1 unless every obfuscation is shown to leak under --max-leak."
        ),
    ] = False,
    as_json: Json = False,
    label: Annotated[
        Several, Option(metavar="NAME=SPEC", help="A setting's name in tables and figures.")
    ] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The report's title.")] = None,
    author: Annotated[str | None, Option(metavar="TEXT", help="Who the report is by.")] = None,
    recorder: Annotated[
        str | None, Option(metavar="TEXT", help="The device that the report is about.")
    ] = None,
    examples: Annotated[
        bool, Option("--examples", help="Put some of your corpus's audio and words into the report.")
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The audit folder. Default: a new one in audits/.")
    ] = None,
    device: Annotated[str | None, Option(metavar="auto|cpu|cuda|mps", help="Where models run.")] = None,
    jobs: Annotated[
        int | None, Option(metavar="N", help="Local processes. Default: one a core, at most 6.")
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the jobs on this Dask scheduler.")
    ] = None,
    allow_code: Annotated[
        bool, Option("--allow-code", help="Let a study file run Python code or programs.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the jobs, downloads and time, and stop.")
    ] = False,
) -> None:
    """Attack obfuscated speech, and judge what leaks. Repeat a flag to try several values."""
    flags = given(
        {
            name: value
            for name, value in locals().items()
            if name not in {"study_file", "preset", "allow_code", "dry_run", "gate", "as_json"}
        }
    )
    from speechleak import api
    from speechleak.auditing.planning.dry_run import estimate
    from speechleak.auditing.results.store import default_folder
    from speechleak.auditing.study import Study
    from speechleak.report import terminal
    from speechleak.report.summary import summary_of

    if study_file and preset:
        raise SpeechleakError("Give a study file or --preset, not both.")
    study = (
        Study.read(study_file, allow_code=allow_code)
        if study_file
        else Study.preset(preset)
        if preset
        else Study()
    )
    study = study.replace(**flags)
    if gate and not study.max_leak:
        raise SpeechleakError("--gate needs a limit, as in --max-leak 20.")
    if dry_run:
        planned = estimate(study)
        print_json(asdict(planned)) if as_json else terminal.show_dry_run(planned)
        return
    with only_json_on_stdout(as_json), terminal.progress_bar() as progress:
        found = api.audit(study, progress=progress, out=study.out or default_folder(study))
    if as_json:
        print_json(summary_of(found))
    else:
        terminal.show_audit(found, gate=gate)
    if gate and found.over_limit:
        raise typer.Exit(1)
