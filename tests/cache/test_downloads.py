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
EYE = downloads.HubTensors("some/model", "abc", "model.safetensors", DIGEST, "eye")


class RangeHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        assert self.path == "/some/model/resolve/abc/model.safetensors"
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        body = self.server.content[first : last + 1]
        self.server.sent += len(body)
        self.send_response(206)
        self.send_header("Content-Length", str(last + 1 - first))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with http.server.HTTPServer(("127.0.0.1", 0), RangeHandler) as running:
        running.content, running.sent = WHOLE, 0
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{running.server_port}")
        monkeypatch.setenv("EMOTION_TF_HOME", str(tmp_path))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield running
        running.shutdown()


def test_only_the_needed_tensors_are_fetched_and_only_once(server):
    np.testing.assert_array_equal(EYE.load()["a"], WANTED["eye.a"])
    sent = server.sent
    assert sent < 1000
    assert safetensors.numpy.load_file(EYE.fetch()).keys() == WANTED.keys()
    assert server.sent == sent


@pytest.mark.parametrize("content", [WHOLE[:-4], WHOLE[:-4] + b"\1\2\3\4", b"<html>Sign in</html>"], ids=len)
def test_a_bad_download_leaves_nothing(server, tmp_path, content):
    server.content = content
    with pytest.raises(EmotionError, match="downloading it failed"):
        EYE.fetch()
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
