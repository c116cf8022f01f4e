import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import platformdirs
import pytest

from grasame_dgl import GrasameError, open_corpus
from grasame_dgl.data.webnlg import RELEASES
from grasame_dgl.observer import Observer

ENTRY = "<entry><modifiedtripleset><mtriple>a | b | c</mtriple></modifiedtripleset></entry>"


def build_archive(train_count=2):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zip_file:
        for release in ("release_v2.1", "release_v3.0"):
            for split, count in {"train": train_count, "dev": 1, "test": 1}.items():
                zip_file.writestr(
                    f"root/{release}/xml/{split}/1triples/a.xml",
                    f"<entries>{ENTRY * count}</entries>",
                )
    return buffer.getvalue()


@pytest.fixture
def server(tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.request_count += 1
            self.send_response(server.status)
            self.send_header("Content-Length", str(len(server.body) + server.missing_byte_count))
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.status, server.body, server.missing_byte_count = 200, build_archive(), 0
    server.request_count, server.cache_directory = 0, tmp_path / "cache"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GRASAME_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("GRASAME_WEBNLG_URL", f"http://127.0.0.1:{server.server_port}/a.zip")
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda _: server.cache_directory)
    for name in ("webnlg", "webnlg2020"):
        release = RELEASES[name]._replace(entry_counts={"train": 2, "dev": 1, "test": 1})
        monkeypatch.setitem(RELEASES, name, release)
    yield server
    server.shutdown()
    server.server_close()


def test_archive_is_downloaded_once_with_progress_and_license_notice(server, caplog):
    class CountingObserver(Observer):
        byte_count = 0

        def advance(self, units, status=""):
            self.byte_count += units

    caplog.set_level("INFO", "grasame_dgl")
    observer = CountingObserver()
    assert len(open_corpus("webnlg", observer=observer).read("train")) == 2
    assert open_corpus("webnlg").name == "webnlg/release_v2.1"
    assert open_corpus("webnlg2020").name == "webnlg/release_v3.0"
    assert server.request_count == 1
    assert observer.byte_count >= len(server.body)
    assert "CC BY-NC-SA" in caplog.text


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"missing_byte_count": 100}, "download http.* and save it as .*webnlg-dataset.zip"),
        ({"status": 503}, "could not be downloaded"),
        ({"body": b"<html>Sign in</html>"}, "corrupt"),
        ({"body": build_archive(train_count=1)}, "entry counts"),
    ],
)
def test_failed_download_leaves_cache_empty_and_retry_succeeds(server, fault, message):
    vars(server).update(fault)
    with pytest.raises(GrasameError, match=message):
        open_corpus("webnlg")
    assert not list(server.cache_directory.iterdir())
    server.status, server.body, server.missing_byte_count = 200, build_archive(), 0
    assert len(open_corpus("webnlg").read("train")) == 2


def test_archive_copied_into_cache_is_used_without_download(server):
    server.cache_directory.mkdir()
    (server.cache_directory / "webnlg-dataset.zip").write_bytes(build_archive())
    assert (len(open_corpus("webnlg").read("train")), server.request_count) == (2, 0)


def test_grasame_data_takes_precedence_over_download(server, tmp_path, monkeypatch):
    zipfile.ZipFile(io.BytesIO(build_archive(train_count=5))).extractall(tmp_path)
    monkeypatch.setenv("GRASAME_DATA", str(tmp_path / "root"))
    assert (len(open_corpus("webnlg").read("train")), server.request_count) == (5, 0)
