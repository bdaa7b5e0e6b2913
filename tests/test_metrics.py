import json
from itertools import product

import jiwer
import numpy as np
import pytest
from conftest import cli
from hypothesis import given
from hypothesis import strategies as st

import speechleak
from speechleak import SpeechleakError
from speechleak.metrics.alignment import Aligner
from speechleak.metrics.counts import count
from speechleak.metrics.figures import figure, rate
from speechleak.metrics.numbers import DIGITS, as_words
from speechleak.metrics.significance import holm, paired_p
from speechleak.metrics.transcripts import read_transcripts
from speechleak.metrics.vocabulary import Vocabulary

sentences = st.lists(st.sampled_from([*DIGITS[:4], "my", "pin", "is"]), max_size=9).map(" ".join)


def spoken(digits):
    return tuple(DIGITS[int(digit)] for digit in digits)


@pytest.mark.parametrize(
    ("text", "digits"),
    [
        ("268-4418", "2684418"), ("007", "007"), ("oh", "0"), ("double five", "55"), ("Twenty-one.", "21"),
        ("5th", "5"), ("fifth", "5"), ("One, five, OH, four", "1504"), ("double oh seven", "007"),
        ("triple 9", "999"), ("nineteen eighty-four", "1984"), ("eight hundred", "800"),
        ("twenty first", "21"),
        ("two hundred and five", "205"), ("(412) 268.4418", "4122684418"), ("１２", "12"),
        ("one two hundred", "1200"),
        ("three thousand four hundred twelve", "3412"), ("twenty twenty", "2020"),
    ],
)  # fmt: skip
def test_numbers_become_the_digits_that_were_said(text, digits):
    assert Vocabulary().normalise(text) == spoken(digits)


def test_doubtful_words_are_digits_only_among_digits():
    assert Vocabulary().normalise("Oh, wait a second please") == ("oh", "wait", "a", "second", "please")


def test_other_vocabularies_keep_their_own_words():
    assert Vocabulary.of("oh,Zwölf,twenty").normalise("OH zwölf, 20!") == ("oh", "zwölf", "twenty")
    assert Vocabulary.of("one,ten").normalise("ten 10 1") == ("ten", "ten", "one")
    assert Vocabulary.of("all").normalise("Mr. Smith's 21st") == ("mister", "smith's", "twenty", "first")


@given(st.integers(2000, 10**9 - 1) | st.integers(0, 1099))
def test_a_spelled_number_reads_back_as_its_digits(number):
    assert Vocabulary().normalise(" ".join(as_words(str(number)))) == spoken(str(number))


@given(st.lists(st.tuples(sentences.filter(bool), sentences), min_size=1, max_size=6))
def test_wer_equals_jiwers(pairs):
    references, hypotheses = map(list, zip(*pairs, strict=True))
    assert speechleak.score(references, hypotheses).wer.value == pytest.approx(
        100 * jiwer.wer(references, hypotheses)
    )


@given(sentences, sentences)
def test_both_alignments_count_the_same_misses(reference, guess):
    aligner = Aligner(Vocabulary(None))
    pair = aligner.encode(tuple(reference.split())), aligner.encode(tuple(guess.split()))
    assert aligner.errors([pair[0]], [pair[1]])[1][0] == aligner._missed(*pair, {})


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


@pytest.mark.parametrize(("times", "chance"), [(0, 71.5), (3, 29.7), (10, 0)])
def test_an_attacker_that_does_not_listen_has_no_leak(times, chance):
    rng = np.random.default_rng(times)
    references = [spoken(rng.integers(10, size=10)) for _ in range(1500)]
    guesses = [[DIGITS * times or spoken(rng.integers(10, size=10))] for _ in references]
    counts, speakers = count(references, guesses, Vocabulary()), [str(n % 30) for n in range(1500)]
    assert figure("drer", counts, speakers).chance == pytest.approx(chance, abs=1)
    for metric in ("leak", "bag_leak"):
        low, high = figure(metric, counts, speakers).bounds()
        assert low <= 0 <= high < 10


def test_strings_without_repeats_are_not_mistaken_for_a_leak():
    rng = np.random.default_rng(0)
    references = [spoken(rng.permutation(5)[:4]) for _ in range(400)]
    counts = count(references, [[spoken("0123")]] * 400, Vocabulary())
    assert abs(figure("bag_leak", counts, [str(n % 20) for n in range(400)]).value) < 1


def test_the_right_words_in_random_order_leak_as_a_bag_but_not_in_order():
    rng = np.random.default_rng(0)
    references = [spoken(rng.integers(10, size=10)) for _ in range(600)]
    counts = count(references, [[tuple(rng.permutation(words))] for words in references], Vocabulary())
    found = {metric: figure(metric, counts, [str(n % 20) for n in range(600)]) for metric in counts.counted}
    assert found["bag_leak"].value == 100
    assert 10 < found["leak"].value < 35
    assert found["order"].ci_low < 0 < found["order"].ci_high


def test_whole_strings_count_first_and_among_ten():
    references = [spoken("12"), spoken("34"), spoken("56")]
    counts = count(references, [[spoken("12")], [spoken("43"), spoken("34")], [spoken("65")]], Vocabulary())
    assert counts.counted["string_top1"].tolist() == [1, 0, 0]
    assert counts.counted["string_top10"].tolist() == [1, 1, 0]


@pytest.mark.parametrize(("speakers", "truth"), list(product([6, 12, 60], [0.15, 0.5])))
def test_intervals_cover_the_truth(speakers, truth):
    rng = np.random.default_rng(speakers)
    covered = []
    for _ in range(500):
        missed = rng.binomial(50, rng.beta(12 * truth, 12 * (1 - truth), speakers))
        low, high = rate("drer", np.column_stack([missed, np.full(speakers, 50)])).bounds()
        covered.append(low <= 100 * truth <= high)
    assert 0.92 <= np.mean(covered) <= 0.98


def test_speakers_who_all_agree_still_leave_doubt():
    assert rate("drer", np.array([[0, 5]] * 6)).ci_high > 10


def test_paired_tests_are_exact_and_holm_corrects_them():
    assert paired_p(np.array([[1, 1], [2, -1], [3, 1], [4, -1], [5, 0.0]])).tolist() == [2 / 32, 1]
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    false_alarms = paired_p(np.random.default_rng(0).normal(size=(40, 400))) < 0.05
    assert 0.02 < false_alarms.mean() < 0.08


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
