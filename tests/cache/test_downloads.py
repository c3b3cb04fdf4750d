import dataclasses
import hashlib
import http.server
import threading

import numpy as np
import pytest
import safetensors.numpy

from emotion_tf.cache import downloads, location
from emotion_tf.errors import EmotionError

WANTED = {"eye.a": np.arange(6, dtype="f4").reshape(2, 3), "eye.b": np.ones(5, "f4")}
WHOLE = safetensors.numpy.save({"ear.big": np.zeros(100_000, "f4"), **WANTED})
DIGEST = hashlib.sha256(b"".join(tensor.tobytes() for tensor in WANTED.values())).hexdigest()
REVISION = "a" * 40
EYE = downloads.HubTensors("some/model", REVISION, "model.safetensors", DIGEST, "eye")
FILE = downloads.HubFile("some/model", REVISION, "model.safetensors", hashlib.sha256(WHOLE).hexdigest())
both_kinds = pytest.mark.parametrize("file", [EYE, FILE], ids=["tensors", "whole"])


class Hub(http.server.BaseHTTPRequestHandler):
    """`statuses` are answered first. A connection drops at each of `drops`, which are places in the file."""

    def do_GET(self):
        hub = self.server
        hub.requests += 1
        if hub.statuses:
            return self.answer(hub.statuses.pop(0))
        if hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            return self.answer(401)
        if self.path.startswith("/old/name/"):
            return self.answer(307, Location=self.path.replace("/old/name/", "/some/model/"))
        if self.path not in (f"/some/model/resolve/{revision}/model.safetensors" for revision in (REVISION, "main")):
            return self.answer(404)
        first, _, last = self.headers.get("Range", "0-").removeprefix("bytes=").partition("-")
        first, end = int(first), min(int(last or len(hub.content)) + 1, len(hub.content))
        headers = {"X-Repo-Commit": REVISION, "ETag": f'"{FILE.sha256}"'}
        if self.headers["Range"]:
            headers["Content-Range"] = f"bytes {first}-{end - 1}/{len(hub.content)}"
        self.answer(206 if self.headers["Range"] else 200, max(end - first, 0), **headers)
        if self.command == "GET":
            end = hub.drops.pop(0) if hub.drops and first <= hub.drops[0] < end else end
            hub.sent += len(body := hub.content[first:end])
            self.wfile.write(body)

    do_HEAD = do_GET

    def answer(self, status, length=0, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": length, **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as running:
        vars(running).update(content=WHOLE, sent=0, requests=0, statuses=[], drops=[], token=None)
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{running.server_port}")
        monkeypatch.setenv("EMOTION_TF_HOME", str(tmp_path))
        monkeypatch.setenv("HF_TOKEN", "made-up")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        settings = {"HF_HUB_OFFLINE": False, "HF_HUB_DISABLE_TELEMETRY": True, "DOWNLOAD_CHUNK_SIZE": 1000}
        for name, value in settings.items():
            monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
        monkeypatch.setattr("time.sleep", lambda _: None)
        yield running
        running.shutdown()


@both_kinds
def test_a_busy_hub_is_asked_again(server, file):
    server.statuses = [429, 503, 429]
    assert safetensors.numpy.load_file(file.fetch())["eye.b"].tolist() == [1] * 5


@both_kinds
def test_a_dropped_download_goes_on_from_where_it_was(server, file):
    server.drops = [len(WHOLE) - 20]
    assert safetensors.numpy.load_file(file.fetch())["eye.b"].tolist() == [1] * 5
    assert not server.drops and server.sent <= (8 + WHOLE[0] + 44 if file is EYE else len(WHOLE) + 1000)


def test_tensors_go_on_from_an_earlier_run(server):
    server.drops = [len(WHOLE) - 20] * 6
    with pytest.raises(EmotionError, match="no whole answer"):
        EYE.fetch()
    server.sent = 0
    np.testing.assert_array_equal(EYE.load()["b"], WANTED["eye.b"])
    assert server.sent == 8 + WHOLE[0] + 20


@both_kinds
def test_a_private_repository_is_found_by_its_old_name_with_a_token(server, file, monkeypatch):
    server.token, renamed = "right", dataclasses.replace(file, repository="old/name")
    with pytest.raises(EmotionError, match=r"401.*HF_TOKEN"):
        renamed.fetch()
    monkeypatch.setenv("HF_TOKEN", "right")
    assert safetensors.numpy.load_file(renamed.fetch())["eye.b"].tolist() == [1] * 5


def test_an_unpinned_file_is_checked_as_the_hub_states(server, tmp_path):
    server.content = WHOLE[:-1] + b"\0"
    with pytest.raises(EmotionError, match="wrong checksum"):
        downloads.fetch_latest("old/name", "model.safetensors")
    server.content = WHOLE
    path = downloads.fetch_latest("old/name", "model.safetensors")
    assert path.read_bytes() == WHOLE and list(path.parent.iterdir()) == [path]


def test_an_optional_file_is_tried_once_until_failures_are_forgotten(server, monkeypatch):
    optional = dataclasses.replace(FILE, optional=True)
    with monkeypatch.context() as offline, pytest.raises(EmotionError, match="HF_HUB_OFFLINE"):
        offline.setenv("HF_HUB_OFFLINE", "1")
        optional.fetch()
    server.statuses = [403]
    for _ in range(2):
        with pytest.raises(EmotionError, match="403"):
            optional.fetch()
    assert server.requests == 1
    downloads.forget_failures()
    assert optional.fetch().read_bytes() == WHOLE


def test_only_the_needed_tensors_are_fetched_and_only_once(server):
    np.testing.assert_array_equal(EYE.load()["a"], WANTED["eye.a"])
    sent = server.sent
    assert sent < 1000
    assert safetensors.numpy.load_file(EYE.fetch()).keys() == WANTED.keys()
    assert server.sent == sent


@pytest.mark.parametrize("content", [WHOLE[:-4] + b"\1\2\3\4", b"<html>Sign in</html>"], ids=len)
@both_kinds
def test_a_bad_download_leaves_nothing(server, tmp_path, content, file):
    server.content = content
    with pytest.raises(EmotionError, match="downloading it failed"):
        file.fetch()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_offline_the_error_says_where_to_put_the_file_and_that_works(server, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    place = tmp_path / "models/some/model/model.safetensors"
    with pytest.raises(EmotionError, match=f"put it at {place}"):
        EYE.fetch()
    place.write_bytes(WHOLE)
    np.testing.assert_array_equal(EYE.load()["b"], WANTED["eye.b"])
    assert server.sent == 0


@pytest.mark.parametrize("content", [WHOLE[:-1] + b"\0", WHOLE[:50], b"", b"\2\0\0\0\0\0\0\0[]"], ids=len)
def test_a_mismatched_file_is_fatal(server, content):
    EYE.whole_path.parent.mkdir(parents=True)
    EYE.whole_path.write_bytes(content)
    with pytest.raises(EmotionError, match="checksum differs"):
        EYE.load()


def test_a_cache_that_cannot_be_written_falls_back_to_scratch(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("EMOTION_TF_HOME", str(tmp_path / "file" / "cache"))
    folder = location.writable("features")
    assert folder.is_dir() and tmp_path not in folder.parents
