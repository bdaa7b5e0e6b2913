"""The real speakers whom the pretrained weights have heard. An audit never counts them as unseen."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from speechleak.base.seeds import fingerprint
from speechleak.base.storage import write_text
from speechleak.corpora.corpus import Corpus, Utterance
from speechleak.metrics.speakers import speaker_key
from speechleak.metrics.vocabulary import split_words

WEIGHTS = Path(__file__).with_name("weights.safetensors")
_RECORD = Path(__file__).with_name("speakers.json")


def heard_speakers(corpus: Corpus) -> set[str]:
    """A name such as 19 is in many corpora, so a sentence or the corpus's name must match too."""
    return {
        utterance.speaker
        for source, speakers in _record().items()
        for utterance in corpus.utterances
        if (sentences := speakers.get(speaker_key(utterance.speaker)))
        and (
            source in f"{corpus.layout} {utterance.path}".lower() or _sentence(utterance) in sentences.split()
        )
    }


def write_record(corpora: Mapping[str, Iterable[Utterance]]) -> None:
    """Each corpus goes by a name that its folder or layout has, such as `librispeech`."""
    record: dict[str, dict[str, str]] = {source: defaultdict(str) for source in corpora}
    for source, utterances in corpora.items():
        for utterance in utterances:
            record[source][speaker_key(utterance.speaker)] += f" {_sentence(utterance)}"
    write_text(_RECORD, json.dumps(record, indent=0))


@cache
def _record() -> dict[str, dict[str, str]]:
    return json.loads(_RECORD.read_bytes())


def _sentence(utterance: Utterance) -> str:
    return fingerprint(split_words(utterance.text))[:6]
