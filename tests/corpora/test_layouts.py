import shutil
from collections import Counter
from pathlib import Path

import pytest
import soundfile
from helpers import cli, manifest_rows, write

import speechleak
from speechleak import SpeechleakError
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.splits import splits
from speechleak.metrics.vocabulary import Vocabulary


def speakers(utterances):
    return {utterance.speaker for utterance in utterances}


@pytest.mark.parametrize(
    ("source", "layout", "count", "voices", "words"),
    [
        ("gsc4", "speech-commands", 2344, 534, 4), ("fsdd", "fsdd", 3000, 6, 10),
        ("an4", "manifest", 135, 56, 10),
        ("audiomnist-sample", "audiomnist", 15, 3, 1), ("librispeech/dev-clean", "librispeech", 160, 20, 0),
    ],
)  # fmt: skip
def test_real_layouts_are_recognised(data, source, layout, count, voices, words):
    corpus = open_corpus(data / source)
    found = (
        corpus.layout,
        len(corpus.utterances),
        len(corpus.speakers),
        len(corpus.vocabulary().words or ()),
    )
    assert found == (layout, count, voices, words)


def test_audiomnist_is_split_as_its_authors_did(tmp_path):
    for speaker in range(1, 61):
        (tmp_path / f"AudioMNIST-master/data/{speaker:02}").mkdir(parents=True)
        (tmp_path / f"AudioMNIST-master/data/{speaker:02}/3_{speaker:02}_0.wav").touch()
    (tmp_path / "AudioMNIST-master/data/audioMNIST_meta.txt").write_text(
        '{"05": {"age": "1234", "gender": "Male"}}'
    )
    (split,) = splits(open_corpus(tmp_path), 0)
    assert sorted(map(int, speakers(split.test))) == [5, 13, 18, 22, 26, 32, 33, 42, 45, 51, 52, 60]
    assert (len(split.train), split.test[0].attributes) == (36, {"gender": "male"})


def test_the_built_in_corpus_is_small_varied_and_says_that_it_is_synthetic(voices):
    assert len(speakers(voices)) >= 40
    assert len(Counter(u.words for u in voices)) == 10
    assert sum(path.stat().st_size for path in voices[0].path.parent.iterdir()) < 5e6
    assert "synthetic" in cli("corpus", "info", "builtin")


@pytest.mark.parametrize(
    "names", [("1.wav", "2.wav"), ("clip_1.wav", "clip_2.wav"), ("{word}_1.wav", "{word}_2.wav")]
)
def test_unknown_speakers_are_never_split_by_file(tmp_path, speech, names):
    for word in ("yes", "no"):
        for name in names:
            write(tmp_path / "c" / word / name.format(word=word), speech)
    with pytest.raises(SpeechleakError, match=r"unknown.*path,speaker,text"):
        open_corpus(tmp_path / "c")


def test_any_words_in_any_folder_name(tmp_path, speech):
    for word in ("Zwölf", "nein"):
        for speaker in ("Zoë B", "al"):
            write(tmp_path / "top/inner" / word / speaker / "take 1.WAV", speech, format="WAV")
            (tmp_path / "top/inner" / word / speaker / "._take 1.WAV").write_bytes(b"\0\5")
    (tmp_path / "top/.DS_Store").touch()
    corpus = open_corpus(tmp_path / "top")
    assert (corpus.speakers, corpus.vocabulary().words) == (["Zoë B", "al"], ("nein", "zwölf"))


def test_a_manifest_keeps_text_as_text_and_reads_spans(tmp_path, speech):
    write(tmp_path / "a/x.wav", speech)
    (tmp_path / "m.csv").write_text(
        "\ufeffRecordings\r\n Path "
        ";SPEAKER;Text;start;end;Room\r\na\\x.wav;01;007;0,5;1,25;NA\r\n;;;;;\r\na/x.wav;1;5;;;\r\n",
        encoding="utf-8",
        newline="",
    )
    first, second = open_corpus(tmp_path / "m.csv").saying(Vocabulary()).utterances
    assert (first.speaker, second.speaker, first.attributes) == ("01", "1", {"room": "NA"})
    assert (first.words, len(first.samples())) == (("zero", "zero", "seven"), 12_000)


def test_kaldi_folders_are_read_and_their_commands_never_run(tmp_path, speech):
    write(tmp_path / "wav/r.wav", speech)
    folder = tmp_path / "data/test"
    folder.mkdir(parents=True)
    for name, text in {
        "wav.scp": "r wav/r.wav",
        "text": "u1 ONE\nu2 TWO",
        "utt2spk": "u1 a\nu2 b",
        "segments": "u1 r 0 1\nu2 r 1 1.5",
    }.items():
        (folder / name).write_text(text)
    assert [(u.speaker, len(u.samples())) for u in open_corpus(folder).utterances] == [
        ("a", 16000),
        ("b", 8000),
    ]
    (folder / "wav.scp").write_text("r touch ran |")
    with pytest.raises(SpeechleakError, match="never runs"):
        open_corpus(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "files",
    [
        {
            "validated.tsv": 'client_id\tpath\tsentence\na\t0.wav\t"One\nb\t1.wav\ttwo"\n',
            "other.tsv": "client_id\tpath\tsentence\nc\t9.wav\tsix\n",
        },
        {"m.tsv": '"path"\t"speaker"\t"text"\n"clips/0.wav"\t"a"\t"one"\n"clips/1.wav"\t"b"\t"""two"""\n'},
        {
            "metadata.csv": "file_name,speaker_id,transcription,duration\n"
            "clips/0.wav,a,one,9\nclips/1.wav,b,two,9\n"
        },
        {
            "train/metadata.csv": "file_name,speaker,text\n../clips/0.wav,a,one\n",
            "test/metadata.jsonl": '{"file_name": "../clips/1.wav", "speaker": "b", "text": "two"}\n',
        },
        {
            "manifest.json": '{"audio_filepath": "long.wav", "speaker": "a", "text": 1, '
            '"offset": 0, "duration": 1}\n'
            '{"audio_filepath": "long.wav", "speaker": "b", "text": "two", "offset": 1.5, "duration": 1.0}\n',
            "config.json": '{\n"rate": 16000\n}',
        },
        {"m.csv": "path;speaker;text;start;duration\nlong.wav;a;one;0;1\nlong.wav;b;two;0,5;1\n"},
        {
            "wav.scp": "u flac -c -d -s clips/0.wav |\nv /usr/bin/flac -cds 'clips/1.wav'|\n",
            "text": "u ONE\nv TWO\n",
            "utt2spk": "u a\nv b\n",
        },
    ],
)
def test_corpora_are_read_as_they_are_published(tmp_path, speech, files):
    for name, length in (("clips/0.wav", 16000), ("clips/1.wav", 16000), ("long.wav", 48000)):
        write(tmp_path / "c" / name, speech[:length])
    for name, text in files.items():
        (tmp_path / "c" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "c" / name).write_text(text)
    found = [
        (u.speaker, u.words, len(u.samples()))
        for u in open_corpus(tmp_path / "c").saying(Vocabulary()).utterances
    ]
    assert sorted(found) == [("a", ("one",), 16000), ("b", ("two",), 16000)]


def test_a_kaldi_line_without_words_can_be_skipped_and_releases_are_found_by_id(own_corpus):
    rows = {f"utt{number}": row for number, row in enumerate(manifest_rows(own_corpus))}
    rows["utt0"]["text"] = ""
    for file, column in (("wav.scp", "path"), ("text", "text"), ("utt2spk", "speaker")):
        (own_corpus / file).write_text("".join(f"{key} {row[column]}\n" for key, row in rows.items()))
    for key, row in rows.items():
        write(Path("anonymised/wav", f"{key}.wav"), soundfile.read(own_corpus / row["path"])[0] / 2)
    study = speechleak.Study(corpus=own_corpus, attacker="mfcc-dnn", obfuscation="folder:anonymised")
    with pytest.raises(SpeechleakError, match=r"(?s)--skip-bad.*utt0"):
        speechleak.audit(study)
    assert speechleak.audit(study, skip_bad=True).verdicts_on_methods[0].leak_at_least > 50


def test_one_release_never_stands_for_two_recordings(own_corpus):
    shutil.copytree(own_corpus / "one", "flat")
    with pytest.raises(SpeechleakError, match="release of both"):
        speechleak.audit(corpus=own_corpus, obfuscation="folder:flat")
