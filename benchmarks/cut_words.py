"""A manifest of single words cut from read speech. The cuts are model-labelled, by wav2vec2's CTC path.

python benchmarks/cut_words.py READ_SPEECH MANIFEST
"""

import sys
from pathlib import Path

from speechleak.attackers.asr.pretrained import Asr
from speechleak.attackers.interface import Briefing
from speechleak.audio.releases import RATE_HZ, Waveform
from speechleak.base.tables import write_table
from speechleak.corpora.corpus import by_speaker
from speechleak.corpora.sources import open_corpus
from speechleak.learning.accelerators import mixed_precision
from speechleak.metrics.vocabulary import Vocabulary
from speechleak.obfuscations.channel import Channel

WORDS = ("that", "with", "was", "his", "had", "for")
SENTENCES_A_SPEAKER = 6
FRAME_S, MARGIN_S = 0.02, 0.06


def main(source: str, manifest: str) -> None:
    corpus = open_corpus(source).saying(Vocabulary(WORDS))
    briefing = Briefing(Vocabulary(None), Channel(), (), (), "quick", 0)
    model = Asr(briefing, "facebook/wav2vec2-base-960h").recogniser
    rows = []
    for speaker, said in by_speaker(corpus.utterances).items():
        for utterance in sorted(said, key=lambda u: -sum(word in WORDS for word in u.words))[
            :SENTENCES_A_SPEAKER
        ]:
            (acoustics,) = model.acoustics([Waveform(utterance.samples(), RATE_HZ)])
            with mixed_precision("cpu"):
                labels = model.head(model.encode(acoustics[None])[-1])[0].argmax(dim=-1)
            rows += [
                {
                    "path": str(utterance.path), "speaker": speaker, "text": found["word"],
                    "start": max(0.0, found["start_offset"] * FRAME_S - MARGIN_S),
                    "end": found["end_offset"] * FRAME_S + MARGIN_S,
                }
                for found in model.tokenizer.decode(labels, output_word_offsets=True).word_offsets
                if found["word"].lower() in WORDS and found["word"].lower() in utterance.words
            ]  # fmt: skip
    write_table(Path(manifest), list(rows[0]), rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
