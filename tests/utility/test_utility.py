import numpy as np
import pytest
from helpers import (
    manifest_rows,
    write,
    write_csv,
)

import speechleak
from speechleak.auditing.planning.plan import Plan
from speechleak.auditing.planning.utility import utility_jobs
from speechleak.corpora.survey import survey
from speechleak.obfuscations.channel import Channel
from speechleak.utility.event_clips import read_events
from speechleak.utility.events import sound_events
from speechleak.utility.speakers import equal_error_rate

pytestmark = pytest.mark.usefixtures("small_samples")


@pytest.mark.slow
def test_real_sound_events_are_told_apart_on_clean_audio(data):
    clips = survey(read_events(data / "esc10", seed=0))[0].utterances
    assert len(clips) == 398  # 48 have the uneven Ogg positions that libsndfile refuses.
    assert {clip.split for clip in clips} == set("12345")
    assert sound_events(Channel(), clips, seed=0).value >= 75


def test_the_equal_error_rate_of_known_distributions():
    speakers = np.arange(600) // 10
    scores = np.random.default_rng(0).normal(size=(600, 600)) + 2 * (speakers[:, None] == speakers)
    assert equal_error_rate(scores, speakers.astype(str)).value == pytest.approx(15.9, abs=1)


@pytest.mark.slow
def test_clean_audio_is_useful_and_noise_is_not(wide_corpus, standard_effort, tmp_path):
    standard_effort(15)
    rng = np.random.default_rng(0)
    for number in range(40):
        hz = (300, 2000)[number % 2] * rng.uniform(0.8, 1.2)
        write(
            tmp_path / f"events/{('low', 'high')[number % 2]}/{number}.wav",
            0.3 * np.sin(2 * np.pi * hz * np.arange(8000) / 16000),
        )
    audit = speechleak.audit(
        corpus=wide_corpus,
        attacker="convnet",
        modality="recorded",
        obfuscation="canaries:noise+resample:800",
        events="events",
        max_leak=20,
        out="out",
    )
    clean, noise = (
        {row.measure: row for row in audit.utility if (row.obfuscation == "none") == side}
        for side in (True, False)
    )
    assert (clean["kbit_per_s"].value, noise["kbit_per_s"].value) == (256, pytest.approx(12.8))
    assert clean["speech_activity"].ci_low > 70 > 30 > noise["speech_activity"].value
    assert clean["sound_events"].value > 95 > 75 > noise["sound_events"].value
    assert clean["speaker_eer"].value < 25 < 40 < noise["speaker_eer"].value
    assert audit.recommendation.startswith("canaries:noise+resample:800,filter=steep is the most useful")
    assert "Privacy against utility" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_a_measure_that_the_corpus_cannot_give_is_named(own_corpus):
    rows = manifest_rows(own_corpus)
    tested = {row["speaker"] for row in rows[:2]}
    rows = [row | {"split": "test" if row["speaker"] in tested else "train"} for row in rows]
    study = speechleak.Study(corpus=write_csv(own_corpus / "m.csv", rows), utility=True)
    plan = Plan(study)
    assert {job.measure for job in utility_jobs(plan)} == {"kbit_per_s", "speech_activity"}
    assert any("speaker stays recognisable is unmeasured" in note for note in plan.notes)
