"""An audit's trials as a corpus of files, for a real recorder to process."""

from pathlib import Path

from speechleak.audio.releases import RATE_HZ, Waveform
from speechleak.audio.writing import write_release
from speechleak.auditing.planning.conditions import conditions_of
from speechleak.auditing.planning.corpora import StudyCorpora
from speechleak.auditing.planning.trial_sets import TrialSets
from speechleak.auditing.running.jobs import heard
from speechleak.auditing.study import Study
from speechleak.base.errors import SpeechleakError
from speechleak.base.storage import visible_files
from speechleak.base.tables import write_table
from speechleak.corpora.corpus import EXPORTED_CONDITION, EXPORTED_MODALITY
from speechleak.corpora.trials import (
    Chain,
    Recorded,
    Searched,
    Single,
    make_trials,
    modality_name,
    parse_modality,
)
from speechleak.obfuscations.channel import Channel


def export(study: Study, folder: Path) -> tuple[int, list[str]]:
    """Writes WAV files and `manifest.csv`. Returns their number, and notes."""
    conditions = conditions_of(study)
    if len(study.corpus) > 1 or len(study.modality or ()) > 1 or len(conditions) > 1:
        raise SpeechleakError(
            "Export one corpus, modality and condition at a time, so that they are never pooled."
        )
    if (
        folder.is_file()
        or (folder / "manifest.csv").exists()
        or any(p.parent.name != "trials" for p in visible_files(folder))
    ):
        raise SpeechleakError(f"{folder} is not empty. Export to a new folder.")
    corpora, (source,) = StudyCorpora(study), study.corpus
    modality = parse_modality(study.modality[0] if study.modality else "recorded")
    if getattr(modality, "hearings", 1) > 1:
        raise SpeechleakError("An export has one file a trial, so it cannot hold several hearings.")
    vocabulary, sets = corpora.vocabulary(source, ()), TrialSets(corpora)
    if isinstance(modality, Searched) and not vocabulary.words:
        raise SpeechleakError(f"{modality_name(modality)} needs a list of sensitive words: give --words.")
    first, *more = corpora.folds(source, study.corpus, vocabulary, trained_on=True)
    # With folds every speaker is tested, and the audit of the export deals them out again.
    parts = {"": corpora[source].utterances} if more else vars(first)
    rows: list[dict[str, str]] = []
    for split, said in parts.items():
        if split in ("", "test"):
            tested = sets.tested(source, said, modality, vocabulary)
            trials = [*tested.targets, *tested.non_targets]
        else:
            trials = sets.untested([source], said, modality, vocabulary)
        if split == "train" and isinstance(modality, Chain | Searched):
            # Single words teach an attacker much faster than strings alone.
            trials += make_trials(said, Single(gap=getattr(modality, "gap", "silence")), study.seed)
        for trial in trials:
            # Numbered, since a name must not tell the recorder the words.
            name = f"trials/{len(rows):06}.wav"
            write_release(
                folder / name,
                [Waveform(heard(trial, Channel(condition=conditions[0])).samples.clip(-1, 1), RATE_HZ)],
            )
            made_as = isinstance(modality, Recorded) and trial.attributes.get(EXPORTED_MODALITY)
            earlier = trial.attributes.get(EXPORTED_CONDITION)
            rows.append(
                {
                    "path": name,
                    "speaker": trial.speaker,
                    "text": " ".join(trial.words),
                    "split": split,
                    **trial.attributes,
                    EXPORTED_MODALITY: made_as or modality_name(trial.modality),
                    EXPORTED_CONDITION: ", ".join(filter(None, (earlier, str(conditions[0])))),
                }
            )
    if not rows:
        raise SpeechleakError(
            f"No speaker in {source} has recordings for that modality. {' '.join(sets.notes)}".rstrip()
        )
    write_table(folder / "manifest.csv", list(dict.fromkeys(column for row in rows for column in row)), rows)
    return len(rows), corpora.notes + sets.notes
