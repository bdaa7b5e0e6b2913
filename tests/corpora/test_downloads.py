import hashlib
import io
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from helpers import (
    write,
)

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
