import pytest
from helpers import manifest_rows, write_csv

import speechleak
from speechleak import SpeechleakError
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.splits import splits, with_known_speakers


def speakers(utterances):
    return {utterance.speaker for utterance in utterances}


def test_a_corpus_own_split_is_used(data):
    assert [len(side) for side in vars(splits(open_corpus(data / "gsc4"), 5)[0]).values()] == [1536, 318, 490]


@pytest.mark.parametrize("folds", [None, 2, 5])
def test_no_speaker_has_two_roles_and_folds_test_each_once(small_corpus, folds):
    corpus = open_corpus(small_corpus)
    found = splits(corpus, 1, folds)
    for split in found:
        roles = [speakers(side) for side in vars(split).values()]
        assert all(roles)
        assert sorted(speaker for role in roles for speaker in role) == corpus.speakers
    tested = sorted(speaker for split in found for speaker in speakers(split.test))
    assert tested == corpus.speakers if folds else len(tested) == 5


def test_few_speakers_get_folds_by_default(own_corpus):
    assert len(splits(open_corpus(write_csv(own_corpus / "few.csv", manifest_rows(own_corpus)[:20])), 0)) == 3


def test_known_speakers_share_voices_but_no_recording(small_corpus):
    split = with_known_speakers(splits(open_corpus(small_corpus), 0)[0], 0)
    assert speakers(split.test) < speakers(split.train)
    assert not {u.id for u in split.test} & {u.id for u in split.train}


def test_the_same_speaker_or_audio_on_both_sides_is_refused(own_corpus):
    rows = [
        row | {"split": "test" if "v20" <= row["speaker"] < "v40" else "train"}
        for row in manifest_rows(own_corpus)
    ]
    tested = next(row for row in rows if row["split"] == "test")
    (own_corpus / "copy.wav").write_bytes((own_corpus / tested["path"]).read_bytes())
    for speaker, cause in (
        (tested["speaker"], "one split"),
        (tested["speaker"].upper(), "one way"),
        ("new", "same audio"),
    ):
        manifest = write_csv(
            own_corpus / "m.csv", [*rows, tested | {"path": "copy.wav", "speaker": speaker, "split": "train"}]
        )
        with pytest.raises(SpeechleakError, match=cause):
            speechleak.audit(corpus=manifest, attacker="mfcc-dnn")
