"""Recognising digits against the transformers pipeline and faster-whisper, with the same weights."""

import tempfile

import numpy as np
import transformers
from ctranslate2.converters import TransformersConverter
from faster_whisper import WhisperModel
from timing import Race, timed

import speechleak
from speechleak.attackers.asr.models import hub
from speechleak.attackers.asr.pretrained import Asr
from speechleak.attackers.interface import Briefing, Intercept
from speechleak.auditing.running.execution import cores
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.splits import splits
from speechleak.corpora.survey import survey
from speechleak.corpora.trials import Chain, Recorded, make_trials
from speechleak.metrics.vocabulary import Vocabulary
from speechleak.obfuscations.channel import Channel


def recognising(data):
    tested = splits(survey(open_corpus(data / "gsc4").saying(Vocabulary()))[0], 0)[0].test
    folder = hub.model_folder(hub.DEFAULT_MODEL)
    ours = Asr(Briefing(Vocabulary(), Channel(), (), (), "standard", 0))
    pipeline = transformers.pipeline("automatic-speech-recognition", str(folder))
    with tempfile.TemporaryDirectory() as converted:
        TransformersConverter(str(folder), copy_files=["tokenizer.json"]).convert(
            converted, quantization="int8", force=True
        )
        faster = WhisperModel(converted, "cpu", compute_type="int8", cpu_threads=cores())
    peers = {
        ("the transformers pipeline", 5): lambda clips: [
            found["text"] for found in pipeline(clips, batch_size=8, num_beams=1)
        ],
        ("faster-whisper, int8", 2): lambda clips: [
            " ".join(
                segment.text
                for segment in faster.transcribe(clip, beam_size=1, temperature=0, without_timestamps=True)[0]
            )
            for clip in clips
        ],
    }
    for name, modality, every in (("single digits", Recorded(), 4), ("chains of four", Chain(200, 4), 3)):
        trials = make_trials(tested, modality, 0)[::every]
        clips, references = (
            [trial.speech().samples for trial in trials],
            [" ".join(trial.words) for trial in trials],
        )
        intercepts = [
            Intercept(speechleak.Waveform(c, 16000), len(t.words), modality)
            for c, t in zip(clips, trials, strict=True)
        ]
        guesses, ours_s = timed(lambda: ours.guess(intercepts), 2)  # noqa: B023
        our_drer = speechleak.score(references, [ranked[0].text for ranked in guesses]).drer.value
        for (peer, target), transcribe in peers.items():
            transcribe([np.copy(clips[0])])
            texts, theirs_s = timed(lambda: transcribe(clips), 1)  # noqa: B023
            their_drer = speechleak.score(references, texts).drer.value
            remark = f"DRER {our_drer:.1f} against {their_drer:.1f}" + ", **over a point worse**" * (
                our_drer > their_drer + 1
            )
            yield Race(f"recognising {len(trials)} {name}", peer, target, ours_s, theirs_s, remark)
