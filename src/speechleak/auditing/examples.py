"""A few trials kept as audio, so that the report can play them without running anything."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from speechleak.audio.npz import read_npz, write_npz
from speechleak.audio.releases import RATE_HZ, Release, Waveform, values
from speechleak.audio.writing import release_suffix, write_release
from speechleak.auditing.planning.plan import Plan
from speechleak.auditing.planning.planned_run import PlannedRun
from speechleak.auditing.results.records import Example
from speechleak.auditing.running.jobs import released
from speechleak.base import cache
from speechleak.base.errors import SpeechleakError
from speechleak.base.seeds import fingerprint
from speechleak.base.storage import replacing
from speechleak.corpora.corpus import Utterance
from speechleak.learning.enhancement.restorer import Enhance

_MOST_EXAMPLES = 12
_LONGEST_S = 12


def write_examples(plan: Plan, folder: Path) -> Iterator[Example]:
    """One trial an obfuscation. Of a user's own corpus, only on request."""
    last = {
        (cell.obfuscation, cell.corpus): run for cell, run in plan.runs.items()
        if cell != cell.control and (plan.study.examples or plan.corpora[run.source].public)
    }  # fmt: skip
    for run in list(last.values())[:_MOST_EXAMPLES]:
        trials = [trial for trial in run.tests[0].trials if trial.words]
        trial = next(
            (t for t in trials if sum(part.sound.length for part in t.parts) < _LONGEST_S * RATE_HZ),
            trials[0],
        )
        speech, release = released(trial, replace(run.channel, keeps_channels=True))
        others = tuple(u for u in plan.corpora[run.source].utterances if u.speaker != trial.speaker)
        stages = {"said": Waveform(speech.samples, RATE_HZ), "released": release}
        with suppress(SpeechleakError):  # A user's method may take nothing but the corpus's own clips.
            stages["restored"] = _restored(release, run, others or trial.parts)
        files = {}
        for stage, content in stages.items():
            path = folder / "examples" / (_digest(content)[:12] + release_suffix(content, ".wav"))
            write_release(path, [content])
            files[stage] = str(path)
        cell = run.empty.cell
        yield Example(cell.corpus, cell.modality, cell.obfuscation, cell.condition, trial.id, files)


def _restored(release: Release, run: PlannedRun, speech: tuple[Utterance, ...]) -> Release:
    """Cached, since a repeated audit should load no model."""
    with cache.entry("features", f"{fingerprint(run.channel.key, _digest(release))}.npz") as path:
        if not path.exists():
            with replacing(path) as draft:
                write_npz(draft, iter([Enhance(run.channel, speech)(release)]), "none")
        return read_npz(path)


def _digest(release: Release) -> str:
    return fingerprint(values(release).tobytes())
