import pytest
from hypothesis import given
from hypothesis import strategies as st

import speechleak
from speechleak.metrics.numbers import DIGITS, as_words
from speechleak.metrics.vocabulary import Vocabulary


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
        ("eight hundred, five five five", "800555"), ("Forty. Five", "405"), ("1,000", "1000"),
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


def test_commas_between_thousands_end_no_number():
    assert Vocabulary.of("all").normalise("1,000 or 1,2") == ("one", "thousand", "or", "one", "two")


@pytest.mark.parametrize(
    ("language", "written", "said"),
    [
        ("de", "2684", "zwei sechs acht vier"), ("DE", "Sechsundzwanzig, 84.", "zwei sechs acht vier"),
        ("fr", "quatre-vingt-douze 07", "neuf deux zéro sept"), ("fr", "quatre, vingt", "quatre deux zéro"),
        ("ar", "٢٦", "اثنان ستة"), ("ja", "二六 八", "二 六 八"), ("pt_br", "61", "seis um"),
    ],
)  # fmt: skip
def test_numerals_are_read_in_the_language(language, written, said):
    assert speechleak.score([said], [written], language=language).wer.value == 0
    assert speechleak.score([said], [said], language=language).drer.value == 0


def test_read_speech_in_another_language_has_its_numbers_in_words():
    assert speechleak.score(["mit sechsundzwanzig"], ["Mit 26"], words="all", language="de").wer.value == 0
