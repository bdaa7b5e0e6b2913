import hashlib
import io
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from unittest.mock import Mock

import pytest
from helpers import (
    write,
)

import speechleak
from speechleak import SpeechleakError
from speechleak.corpora import downloads
from speechleak.corpora.sources import open_corpus


def speakers(utterances):
    return {utterance.speaker for utterance in utterances}


@pytest.fixture
def server(tmp_path, empty_cache, monkeypatch):
    """Serves an archive of the given files on loopback, as the corpus `fsdd`."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            content = (tmp_path / "c.tar.gz").read_bytes()
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * serve.ranges
            requests.append(start)
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(content) - start))
            self.send_header("ETag", '"1"')
            self.end_headers()
            self.wfile.write(content[start : start + 2**15 if len(requests) <= serve.broken else None])

    def serve(files, *, sha256=True, broken=0, ranges=True, gigabytes=0):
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
        monkeypatch.setitem(downloads.DOWNLOADS, "fsdd", downloads.Download(url, digest, gigabytes, 0))
        serve.broken, serve.ranges = broken, ranges
        return requests

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as http:
        threading.Thread(target=http.serve_forever, args=(0.02,), daemon=True).start()
        yield serve
        http.shutdown()


@pytest.mark.parametrize(("sha256", "broken"), [(True, 0), (True, 3), (None, 3)])
def test_a_corpus_downloads_once_and_goes_on_where_it_broke_off(server, tmp_path, speech, sha256, broken):
    requests = server(
        {"top/recordings/7_ann_0.wav": write(tmp_path / "a.wav", speech).read_bytes()},
        sha256=sha256,
        broken=broken,
    )
    for _ in range(2):
        corpus = open_corpus("fsdd")
        assert (corpus.name, corpus.speakers, corpus.public) == ("fsdd", ["ann"], True)
    assert requests == [2**15 * number for number in range(1 + broken)]


@pytest.mark.parametrize(
    ("files", "sha256", "cause"),
    [
        ({"a.wav": b"x"}, "0" * 64, "SHA256"),
        ({"../../../out.wav": b"x"}, True, "outside"),
        ({"up": "../../..", "up/out.wav": b"x"}, True, "link"),
    ],
)
def test_a_wrong_or_escaping_archive_is_not_unpacked(server, empty_cache, files, sha256, cause):
    server(files, sha256=sha256)
    with pytest.raises(SpeechleakError, match=cause):
        open_corpus("fsdd")
    kept = [path.name for path in empty_cache.parent.rglob("*") if path.is_file() and path.suffix != ".lock"]
    assert set(kept) == {"c.tar.gz", *["fsdd.tar.gz"] * (sha256 is True)}


@pytest.fixture
def recordings(small_corpus):
    names = {"zero": 0, "one": 1, "five": 5, "six": 6}
    return {
        f"recordings/{names[path.parent.name]}_{path.name}": path.read_bytes()
        for path in small_corpus.glob("*/*")
    }


def test_a_server_without_ranges_sends_it_all_again(server, recordings):
    requests = server(recordings, broken=1, ranges=False)
    assert (len(open_corpus("fsdd").utterances), requests) == (len(recordings), [0, 0])


def test_free_space_is_checked_before_anything_is_asked_for(server, recordings):
    requests = server(recordings, gigabytes=10**6)
    with pytest.raises(SpeechleakError, match="GB free"):
        open_corpus("fsdd")
    assert not requests


def test_a_verified_archive_outlasts_a_failure_to_unpack(server, recordings, monkeypatch):
    requests = server(recordings)
    with monkeypatch.context() as patch:
        patch.setattr(tarfile, "copyfileobj", Mock(side_effect=OSError("No space left")))
        with pytest.raises(SpeechleakError, match=r"No space left.*is kept"):
            open_corpus("fsdd")
    assert (len(open_corpus("fsdd").utterances), requests) == (len(recordings), [0])


def test_a_downloaded_corpus_few_bad_clips_are_left_out_and_listed(server, recordings):
    server(recordings | {"recordings/1_ann_0.wav": b"RIFF"})
    audit = speechleak.audit(corpus="fsdd", attacker="probes:Deaf", modality="recorded", obfuscation="none")
    assert any(note.startswith("Skipped") and "1_ann_0.wav" in note for note in audit.notes)
