import numpy as np
import pytest
from helpers import write

import speechleak
from speechleak.corpora.conditions import Condition, Sounds, simulated_room
from speechleak.corpora.trials import Chain, Single, make_trials


def speakers(utterances):
    return {utterance.speaker for utterance in utterances}


def test_chains_are_random_words_of_one_speaker_with_exact_pauses(voices):
    chains = make_trials(voices, Chain(200), seed=0)
    assert len({trial.words for trial in chains}) == len(chains)
    assert all(
        len(speakers(trial.parts)) == 1 and len({part.id for part in trial.parts}) == 10 for trial in chains
    )
    speech = chains[0].speech()
    starts, ends = np.transpose(speech.boundaries)
    assert starts[1:] - ends[:-1] == pytest.approx(0.2)
    assert not speech.samples[round(ends[0] * 16000) : round(starts[1] * 16000)].any()
    assert make_trials(voices, Chain(200, gap="room"), seed=0)[0].speech().samples.all()
    assert make_trials(voices[:9], Chain(200), seed=0) == []


def test_a_single_word_has_a_lead_in_a_tail_and_a_length_that_does_not_betray_it(voices):
    speeches = [trial.speech() for trial in make_trials(voices[::5], Single(), seed=0)]
    starts, ends = np.transpose([speech.boundaries[0] for speech in speeches])
    seconds = np.array([len(speech.samples) / 16000 for speech in speeches])
    assert starts.std() > 0.1
    assert (seconds - ends).min() >= 0.5
    assert abs(np.corrcoef(seconds, ends - starts)[0, 1]) < 0.15


def test_a_speakers_trials_do_not_depend_on_the_others(voices):
    alone = make_trials(voices[-20:], Chain(100, 4), seed=3)
    assert alone == [
        trial for trial in make_trials(voices, Chain(100, 4), seed=3) if trial.speaker == alone[0].speaker
    ]


def test_noise_has_its_snr_and_a_room_its_reverberation_time(tmp_path, speech):
    rng = np.random.default_rng(0)
    write(tmp_path / "noise/hiss.wav", rng.normal(0, 0.1, 9000))
    noisy = Condition(Sounds.read(tmp_path / "noise"), 10).apply(speechleak.Speech(speech), rng).samples
    assert 20 * np.log10(speech.std() / (noisy - speech).std()) == pytest.approx(10, abs=0.1)
    tail = simulated_room(0.6, rng)[1:]
    assert 20 * np.log10(tail[:800].std() / tail[4800:5600].std()) == pytest.approx(30, abs=1.5)
    write(tmp_path / "rooms/delay.wav", np.append(np.zeros(300), 0.5))
    delayed = Condition(room=Sounds.read(tmp_path / "rooms")).apply(speechleak.Speech(speech), rng).samples
    np.testing.assert_allclose(delayed, speech, atol=1e-4)
