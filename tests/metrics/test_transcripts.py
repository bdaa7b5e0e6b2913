import json

import jiwer
import numpy as np
import pandas
import pytest
from helpers import cli
from hypothesis import given
from hypothesis import strategies as st

import speechleak
from speechleak import SpeechleakError
from speechleak.metrics import alignment
from speechleak.metrics.alignment import Aligner
from speechleak.metrics.numbers import DIGITS
from speechleak.metrics.transcript_files import read_transcripts
from speechleak.metrics.vocabulary import Vocabulary

sentences = st.lists(st.sampled_from([*DIGITS[:4], "my", "pin", "is"]), max_size=9).map(" ".join)


@given(st.lists(st.tuples(sentences.filter(bool), sentences), min_size=1, max_size=6))
def test_wer_equals_jiwers(pairs):
    references, hypotheses = map(list, zip(*pairs, strict=True))
    assert speechleak.score(references, hypotheses).wer.value == pytest.approx(
        100 * jiwer.wer(references, hypotheses)
    )


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=6))
def test_both_alignments_count_the_same_misses(texts):
    aligner = Aligner(Vocabulary(None))
    pairs = [tuple(aligner.encode(tuple(text.split())) for text in pair) for pair in texts]
    assert aligner.errors(*zip(*pairs, strict=True))[1].tolist() == aligner._missed(pairs, {}).tolist()


@pytest.mark.parametrize(
    ("reference", "guess", "drer", "fuzzy"),
    [
        ("one two", "two three", 50, 50),  # Of two equally short alignments, the one with a hit.
        ("one two", "nine one nine two nine", 0, 0),
        ("my pin is 1 2 3 4", "a pen was 1 2 5 4", 25, 25),
        ("one two", "", 100, 100),
        ("five six", "fife sex", 100, 0),
        ("five one", "nine nine", 100, 100),
        ("three six", "there said", 100, 100),
    ],
)
def test_drer_counts_only_the_digits_that_were_missed(reference, guess, drer, fuzzy):
    scores = speechleak.score([reference], [guess])
    assert (scores.drer.value, scores.drer_fuzzy.value) == (drer, fuzzy)


def test_drer_is_the_mean_over_speakers_and_one_speaker_has_no_interval():
    references, guesses = ["1 2 3", "4"], ["1 2 3", "5"]
    assert speechleak.score(references, guesses).drer.value == 25
    assert speechleak.score(references, guesses, speakers=["a", "b"]).drer.value == 50
    assert speechleak.score(references, guesses, speakers=["a", "a"]).drer.ci_low is None


def test_score_command(tmp_path):
    (tmp_path / "ref.txt").write_text("01 two six eight\n1 007\nNA nine\n")
    (tmp_path / "hyp.csv").write_text("id,text\nNA,\n1,double oh seven\n01,268\n")
    scores = json.loads(cli("score", "ref.txt", "hyp.csv", "--json"))
    assert list(scores) == ["wer", "drer", "drer_fuzzy"]
    assert all(list(found) == ["value", "ci_low", "ci_high"] for found in scores.values())
    assert scores["drer"]["value"] == pytest.approx(100 / 7)
    (tmp_path / "short.txt").write_text("01 two\n1 seven\n")
    assert "'NA'" in cli("score", "ref.txt", "short.txt", status=2)
    (tmp_path / "twice.txt").write_text("01 two\n1 seven\nNA\n01 six\n")
    assert "line 4 repeats the id '01'" in cli("score", "ref.txt", "twice.txt", status=2)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffid,text\r\na,007\r\nb,\"1, 2\"\r\n", "ID;Text\na;007\nb;1, 2\n", "id\ttext\na\t007\nb\t1, 2",
        "My transcripts\n\nText,Id,\n007,a,\n,,\n\"1, 2\",b,\n", "a 007\n\nb\t1, 2  \n",
        "utt\tspeaker\ttranscript\na\t12\t007\nb\t13\t1, 2\n", "File Name,Sentence\na,007\nb,\"1, 2\"",
    ],
)  # fmt: skip
def test_transcripts_read_the_same_however_they_were_saved(tmp_path, content):
    (tmp_path / "t.txt").write_bytes(content.encode())
    assert read_transcripts(tmp_path / "t.txt")[0] == {"a": "007", "b": "1, 2"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [("id,text\na,1,2\n", "more cells"), ('id,text\na,"1\nb,2\n', "quotation mark"), ("a,1\n", "header")],
)
def test_ambiguous_tables_are_refused(tmp_path, content, cause):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(SpeechleakError, match=cause):
        read_transcripts(tmp_path / "t.csv")


def test_sclites_lines_are_read_and_a_remark_is_no_id(tmp_path):
    for name, content, expected in [
        ("a.trn", "one two (s1_a)\n(s1_b)\n", {"s1_a": "one two", "s1_b": ""}),
        ("a.txt", "one two (s1_a)\n", {"s1_a": "one two"}),
        ("b.txt", "u1 one (laughs)\n", {"u1": "one (laughs)"}),
    ]:
        (tmp_path / name).write_text(content)
        assert read_transcripts(tmp_path / name)[0] == expected


@pytest.mark.parametrize(
    "content", ["one two\nfive six\n", "Hello, world\nI went\n", "4 1 2\n7 7 3\n", "x\ty\tz\n1\t2\t3"]
)
def test_lines_without_ids_are_refused(tmp_path, content):
    (tmp_path / "t.txt").write_text(content)
    with pytest.raises(SpeechleakError, match=r"not ids|header"):
        read_transcripts(tmp_path / "t.txt")


def test_pandas_objects_are_matched_by_index_and_speakers_are_spelled_one_way():
    texts = pandas.Series({"a": "one two", "b": "three four"})
    table = pandas.DataFrame({"utt": ["b", "a"], "speaker": [1, 2], "text": ["three nine", "one two"]})
    assert (
        speechleak.score(texts, texts[::-1]).wer.value == speechleak.score(texts, list(texts)).wer.value == 0
    )
    assert speechleak.score(table, texts).wer.value == 25
    for arguments, cause in [
        ({"hypotheses": texts.set_axis(["a", "a"])}, "repeats"),
        ({"hypotheses": texts, "speakers": {"a": "Ann", "b": "ann"}}, "one way"),
    ]:
        with pytest.raises(SpeechleakError, match=cause):
            speechleak.score(texts, **arguments)


@pytest.mark.parametrize("kept", [0.85, 0.3])
def test_a_long_transcript_scores_in_pieces_as_it_does_whole(monkeypatch, kept):
    rng = np.random.default_rng(0)
    words = np.array([*DIGITS, "fife", "the", "cat", "street"])
    spoken = rng.choice(words, 3000)
    heard = np.where(rng.random(3000) < kept, spoken, rng.choice(words, 3000))[rng.random(3000) < 0.95]
    pair = " ".join(spoken), " ".join(heard)
    in_pieces = speechleak.score(*pair)
    monkeypatch.setattr(alignment, "_PIECE", 10**6)
    alignment._pieces.cache_clear()
    whole = speechleak.score(*pair)
    assert in_pieces.wer.value == whole.wer.value == pytest.approx(100 * jiwer.wer(*pair))
    for metric in ("drer", "drer_fuzzy"):
        assert in_pieces[metric]["value"] == pytest.approx(whole[metric]["value"], abs=0.1)


@pytest.mark.parametrize(("trials", "length", "chance"), [(3000, 1, 90), (300, 10, 71), (1, 5000, 61)])
def test_a_drer_is_shown_with_its_chance(trials, length, chance):
    said = [" ".join(map(str, row)) for row in np.random.default_rng(0).integers(10, size=(trials, length))]
    scores = speechleak.score(said, said)
    assert scores.chance == pytest.approx(chance, abs=3)
    assert f"by chance {scores.chance:.0f}" in str(scores)
