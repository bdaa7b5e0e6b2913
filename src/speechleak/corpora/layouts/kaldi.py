"""A Kaldi data folder: `wav.scp`, `text`, `utt2spk`, and optionally `segments` and `spk2gender`."""

import re
from pathlib import Path

from speechleak.base.errors import SpeechleakError, some
from speechleak.corpora.corpus import Utterance
from speechleak.corpora.layouts.manifest import span
from speechleak.metrics.transcript_files import read_id_lines

# Kaldi's recipes decode FLAC by a command. The file itself serves as well.
_FLAC_TO_WAV = re.compile(
    r"""^(?:\S*/)?flac(?:\s+(?:-[cds]+|--stdout|--decode|--silent))+\s+(["']?)([^|;&<>$`]+?)\1\s*\|$"""
)


def read(folder: Path, files: list[Path]) -> list[Utterance] | None:
    lists = [path for path in files if path.name == "wav.scp"]
    if not lists:
        return None
    if folder / "wav.scp" not in lists and len(lists) > 1:
        raise SpeechleakError(
            f"{folder} holds several Kaldi folders: {some([str(p.parent) for p in lists])}. Name one."
        )
    data = folder if len(lists) > 1 else lists[0].parent
    if not (data / "utt2spk").is_file():
        raise SpeechleakError(f"The speakers in {data} are unknown. Name them in a file utt2spk.")
    recordings, texts, speakers = (read_id_lines(data / name) for name in ("wav.scp", "text", "utt2spk"))
    segments, genders = (
        read_id_lines(data / name) if (data / name).is_file() else {} for name in ("segments", "spk2gender")
    )
    recordings = {name: _FLAC_TO_WAV.sub(r"\2", entry) for name, entry in recordings.items()}
    if piped := [name for name, entry in recordings.items() if entry.endswith("|") or entry.startswith("|")]:
        raise SpeechleakError(
            f"{data / 'wav.scp'} gives a command for {some(piped)}. speechleak never runs those: "
            "list the audio files themselves."
        )
    utterances = []
    for name in dict.fromkeys([*(segments or recordings), *texts]):
        recording, start, end = [*segments.get(name, name).split(), "", ""][:3]
        for table, key, file in (
            (speakers, name, "utt2spk"),
            (recordings, recording, "wav.scp"),
        ):
            if not table.get(key):
                raise SpeechleakError(f"{data / file} has nothing for '{key}'.")
        written = Path(recordings[recording].replace("\\", "/"))
        # Kaldi's paths start at the recipe's folder, which is usually two levels up.
        places = [base / written for base in (data, Path.cwd(), *data.parents[:2])]
        attributes = {"gender": genders[speakers[name]]} if speakers[name] in genders else {}
        utterances.append(
            Utterance(
                next((place for place in places if place.is_file()), places[0]), written.as_posix(),
                speakers[name], texts.get(name, ""), "", *span(start, "" if end == "-1" else end), attributes,
                key=name,
            )
        )  # fmt: skip
    return utterances
