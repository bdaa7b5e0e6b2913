import hashlib
import io
import tarfile
import threading
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
import soxr
from conftest import cli, manifest_rows, write, write_csv

import speechleak
from speechleak import SpeechleakError
from speechleak.corpora import downloads
from speechleak.corpora.conditions import Condition, Sounds, simulated_room
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.splits import splits, with_known_speakers
from speechleak.corpora.survey import survey
from speechleak.corpora.trials import Chain, Single, make_trials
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


def test_a_corpus_own_split_is_used(data):
    assert [len(side) for side in vars(splits(open_corpus(data / "gsc4"), 5)[0]).values()] == [1536, 318, 490]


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
    ("name", "rate", "options"),
    [
        *(("a.wav", 48000, {"subtype": subtype}) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32",
        "FLOAT", "ULAW")),
        ("a.wav", 96000, {"format": "RF64"}), ("a.flac", 44100, {}), ("a.ogg", 22050, {}),
        ("a.mp3", 32000, {}),
        ("a.sph", 8000, {"format": "NIST"}),
    ],
)  # fmt: skip
def test_every_format_gives_the_same_speech(tmp_path, speech, name, rate, options):
    resampled = soxr.resample(speech, 16000, rate)
    write(tmp_path / name, np.stack([resampled, np.zeros_like(resampled)], axis=1), rate, **options)
    corpus = open_corpus(write_csv(tmp_path / "m.csv", [{"path": name, "speaker": "a", "text": "1"}]))
    (utterance,), heard = survey(corpus)[0].utterances, survey(corpus, channel=1)[0].utterances[0].samples()
    assert np.corrcoef(utterance.samples()[: len(speech) - 9], speech[:-9])[0, 1] > 0.9
    assert heard.std() == pytest.approx(2 * utterance.samples().std(), rel=0.05)


def test_all_bad_files_are_named_at_once_or_skipped_and_listed(own_corpus, speech):
    folder = own_corpus / "one"
    (folder / "x_empty.wav").touch()
    (folder / "x_phone.m4a").write_bytes(b"\0\0\0 ftypM4A " * 20)
    write(folder / "x_silent.wav", np.zeros(8000))
    write(folder / "x_nan.wav", np.append(speech, np.nan), subtype="FLOAT")
    write(folder / "x_short.wav", speech[3000:3100])
    write(folder / "x_long.wav", np.resize(speech, 121 * 16000))
    for name in (
        "x_cut.wav",
        "x_cut2.flac",
        "x_cut3.ogg",
        "x_cut4.mp3",
        "x_cut5.sph",
        "x_cut6.rf64",
        "x_cut7.w64",
    ):
        whole = write(folder / name, speech, format="NIST" if name.endswith("sph") else None).read_bytes()
        (folder / name).write_bytes(whole[: 2 * len(whole) // 3])
    bad = [path.name for path in folder.glob("x_*")]
    study = speechleak.Study(
        corpus=own_corpus, attacker="probes:Deaf", modality="recorded", obfuscation="shred:100"
    )
    with pytest.raises(SpeechleakError) as refusal:
        speechleak.audit(study)
    speechleak.audit(study, skip_bad=True, out="out")
    for name in bad:
        assert name in str(refusal.value)
        assert name in Path("out/report.html").read_text(encoding="utf-8")


def test_the_same_speaker_or_audio_on_both_sides_is_refused(own_corpus):
    rows = [
        row | {"split": "test" if "flite" in row["speaker"] else "train"} for row in manifest_rows(own_corpus)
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
    alone = make_trials(voices[-30:], Chain(100, 4), seed=3)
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


@pytest.fixture
def server(tmp_path, empty_cache, monkeypatch):
    """Serves an archive of the given files on loopback, as the corpus `fsdd`."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            if len(requests) > serve.broken:
                super().do_GET()
                return
            self.send_response(200)
            self.end_headers()
            self.wfile.write((tmp_path / "c.tar.gz").read_bytes()[:200])

    def serve(files, *, sha256=True, broken=0):
        with tarfile.open(tmp_path / "c.tar.gz", "w:gz") as archive:
            for name, content in files.items():
                member = tarfile.TarInfo(name)
                if isinstance(content, str):
                    member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        digest = (
            hashlib.sha256((tmp_path / "c.tar.gz").read_bytes()).hexdigest() if sha256 is True else sha256
        )
        url = f"http://127.0.0.1:{http.server_port}/c.tar.gz"
        monkeypatch.setitem(downloads.DOWNLOADS, "fsdd", downloads.Download(url, digest, 0, 0))
        serve.broken = broken
        return requests

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delattr(tarfile.TarFile, "extractall")  # Before Python 3.11.4 it cannot be made safe.
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as http:
        threading.Thread(target=http.serve_forever, args=(0.02,), daemon=True).start()
        yield serve
        http.shutdown()


@pytest.mark.parametrize(("sha256", "broken"), [(True, 0), (True, 1), (None, 1)])
def test_a_corpus_downloads_once_and_a_broken_download_again(server, tmp_path, speech, sha256, broken):
    requests = server(
        {"top/recordings/7_ann_0.wav": write(tmp_path / "a.wav", speech).read_bytes()},
        sha256=sha256,
        broken=broken,
    )
    for _ in range(2):
        corpus = open_corpus("fsdd")
        assert (corpus.name, corpus.speakers, corpus.public) == ("fsdd", ["ann"], True)
    assert len(requests) == 1 + broken


@pytest.mark.parametrize(
    ("files", "sha256", "cause"),
    [
        ({"a.wav": b"x"}, "0" * 64, "SHA256"),
        ({"../../../out.wav": b"x"}, True, "outside"),
        ({"up": "../../..", "up/out.wav": b"x"}, True, "link"),
    ],
)
def test_a_wrong_or_escaping_archive_leaves_nothing(server, empty_cache, files, sha256, cause):
    server(files, sha256=sha256)
    with pytest.raises(SpeechleakError, match=cause):
        open_corpus("fsdd")
    assert not [path for path in empty_cache.rglob("*") if path.is_file() and path.suffix != ".lock"]
