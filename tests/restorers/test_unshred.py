import tracemalloc

import numpy as np
import pytest
import soundfile
from helpers import (
    cli,
    figure,
    write,
)
from hypothesis import given
from hypothesis import strategies as st

import speechleak
from speechleak import SpeechleakError, Waveform, obfuscate, unshred
from speechleak.corpora.sources import NO_CORPUS, open_corpus, synthetic_corpus
from speechleak.metrics.vocabulary import Vocabulary
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.restorers.unshred.restorer import Unshred
from speechleak.restorers.unshred.tour import Candidates, best_order

pytestmark = pytest.mark.usefixtures("small_samples")


def joins_restored(original, result, block):
    found = result.tobytes()
    return [
        original[cut - block : cut + block].tobytes() in found for cut in range(block, len(original), block)
    ]


@pytest.mark.parametrize(("source", "least"), [("an4", 0.92), ("librispeech/dev-clean", 0.93)])
@pytest.mark.parametrize("block_ms", [100, 200, 500])
def test_most_true_joins_of_real_speech_are_restored(data, source, least, block_ms):
    joins = []
    for utterance in open_corpus(data / source).utterances[::3]:
        samples = utterance.samples()
        result = unshred(obfuscate(f"shred:{block_ms}", samples, 16000, seed=0), block_ms)
        joins += joins_restored(samples, result.samples, 16 * block_ms)
    assert np.mean(joins) >= least


@given(length=st.integers(1, 6000), block_ms=st.sampled_from([2, 25, 100]), silent=st.booleans())
def test_any_audio_keeps_all_its_samples(speech, length, block_ms, silent):
    samples = speech[:length] * (not silent)
    assert np.array_equal(np.sort(unshred(Waveform(samples, 16000), block_ms).samples), np.sort(samples))


@given(seed=st.integers(0, 999), count=st.integers(2, 30), kept=st.integers(1, 5))
def test_the_search_visits_each_block_once_and_ends_with_the_short_one(seed, count, kept):
    rng, kept = np.random.default_rng(seed), min(kept, count - 1)
    successors = np.array([(block + 1 + rng.permutation(count - 1)[:kept]) % count for block in range(count)])
    last = int(rng.integers(count))
    order, _ = best_order(
        Candidates(successors, rng.normal(size=(count, kept)), *rng.normal(size=(2, count))), last
    )
    assert (sorted(order), order[-1]) == (list(range(count)), last)


@pytest.mark.parametrize(("spec", "scope"), [("shred:120", "recording"), ("shred:75,scope=1.5s", "1.5s")])
def test_the_command_finds_the_block_length_and_keeps_the_channels(tmp_path, speech, spec, scope):
    write(tmp_path / "clean.wav", np.stack([speech, speech / 2], axis=1))
    cli("obfuscate", spec, "clean.wav", "shredded.wav", "--seed", 1)
    block_ms = int(spec[6:].partition(",")[0])
    assert f"{block_ms} ms (estimated)" in cli("unshred", "shredded.wav", "back.wav", "--scope", scope)
    clean, back = (soundfile.read(name)[0] for name in ("clean.wav", "back.wav"))
    assert np.mean(joins_restored(clean, back, 16 * block_ms)) > 0.7


def test_audio_that_is_not_shredded_has_no_block_length():
    # One natural string: clips that are strung together have real breaks.
    speech = synthetic_corpus(NO_CORPUS, Vocabulary()).utterances[3].samples()
    with pytest.raises(SpeechleakError, match="--block"):
        unshred(Waveform(speech, 16000))


def test_memory_grows_with_the_blocks_not_their_pairs_and_the_limit_is_stated(speech):
    def peak(blocks):
        tracemalloc.start()
        unshred(Waveform(np.random.default_rng(0).standard_normal(160 * blocks, np.float32), 16000), 10)
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    assert peak(1500)[0] < 6 * peak(300)[0]
    with pytest.raises(SpeechleakError, match="limit of 10000"):
        unshred(Waveform(np.zeros(16000 * 101, np.float32), 16000), 10)


@pytest.mark.slow
def test_reassembly_gives_an_attacker_the_words_of_a_shredded_chain(small_corpus):
    plain, reassembling = "convnet,steps=12", "unshred+convnet,steps=12"
    audit = speechleak.audit(
        corpus=small_corpus,
        attacker=[plain, reassembling],
        modality="chain:0,length=4",
        obfuscation="shred:100",
    )
    leaks = [
        figure(audit, "bag_leak", obfuscation="shred:100", attacker=name).value
        for name in (plain, reassembling)
    ]
    assert leaks[1] > max(75, leaks[0])


def test_spliced_sentences_are_put_back_in_order(data):
    restorer, exact = Unshred.against(Obfuscation.parse("splice")), []
    for path in sorted((data / "librispeech/dev-clean").rglob("*.flac"))[::16]:
        samples = speechleak.read_release(path).samples[: 5 * 16000 - 100]
        spliced = speechleak.obfuscate("splice", samples, 16000, seed=1)
        restored = restorer(spliced).samples
        assert np.array_equal(np.sort(restored), np.sort(samples))
        exact.append([np.mean(each == samples) > 0.9 for each in (spliced.samples, restored)])
    before, after = np.mean(exact, axis=0)
    assert before == 0
    assert after >= 0.5


def test_pieces_that_were_reversed_between_pauses_are_turned_back(speech):
    restorer = Unshred.against(Obfuscation.parse("reverse:pauses"))
    for samples in (speech, np.pad(speech, (40_000, 0)), np.column_stack([speech, speech / 2])):
        release = speechleak.obfuscate("reverse:pauses", samples, 16000)
        before, after = (
            (samples[each.samples == samples] ** 2).sum() / (samples**2).sum()
            for each in (release, restorer(release))
        )
        assert before < 0.01
        assert after > 0.85


@pytest.mark.parametrize("rest", [0, 1, 255])
def test_spliced_audio_of_any_length_comes_back_whole(rest, speech):
    restorer = Unshred.against(Obfuscation.parse("splice"))
    for seed in range(12):
        samples = speech[: 256 * (60 + seed) + rest]
        restored = restorer(speechleak.obfuscate("splice", samples, 16000, seed=seed))
        assert np.array_equal(np.sort(restored.samples), np.sort(samples))


@pytest.mark.parametrize("length", [1, 255, 256, 600])
@pytest.mark.parametrize("spec", ["splice", "reverse:pauses"])
def test_a_scrap_or_silence_comes_back_whole(length, spec, speech):
    for samples in (speech[4000:][:length], np.zeros(length, np.float32)):
        restored = Unshred.against(Obfuscation.parse(spec))(speechleak.Waveform(samples, 16000))
        assert np.array_equal(np.sort(restored.samples), np.sort(samples))


def test_minutes_of_many_voices_are_reassembled(data):
    said = [u for u in open_corpus(data / "speechocean").utterances if u.split == "test"]
    samples = np.concatenate([u.samples() for u in said[::4]])[: 16000 * 270 - 333]
    result = unshred(obfuscate("shred:100", samples, 16000, seed=0), 100).samples
    blocks = [side[: len(side) // 1600 * 1600].reshape(-1, 1600) for side in (samples, result)]
    places = {block.tobytes(): place for place, block in enumerate(blocks[0])}
    assert np.mean(np.diff([places.get(block.tobytes(), -9) for block in blocks[1]]) == 1) > 0.95
