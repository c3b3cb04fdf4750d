from pathlib import Path

import pytest
import requests
from starlette.datastructures import Headers

import emotion_tf
from emotion_tf.serving.visitors import Visitors
from tests import pictures, servers

LOCAL = Visitors.of("127.0.0.1", [], [])
NAMED = Visitors.of("0.0.0.0", ["Emotion.Example:8501"], ["https://App.example/"])
OPEN = Visitors.of("0.0.0.0", [], [])


@pytest.mark.parametrize(
    ("visitors", "host", "origin", "flag"),
    [
        (LOCAL, "127.0.0.1:8501", None, None),
        (LOCAL, "LOCALHOST:9000", "http://localhost:9000", None),
        (LOCAL, "[::1]:8501", "http://[::1]:8501", None),
        (LOCAL, "other.example:8501", None, "--allow_hosts"),
        (LOCAL, "other.example:8501", "http://other.example:8501", "--allow_hosts"),
        (LOCAL, "127.0.0.1.other.example", None, "--allow_hosts"),
        (LOCAL, "other.example@localhost", None, "--allow_hosts"),
        (LOCAL, "[", None, "--allow_hosts"),
        (LOCAL, "localhost:8501", "https://other.example", "--allow_origins"),
        (LOCAL, "localhost:8501", "http://localhost:3000", "--allow_origins"),
        (LOCAL, "localhost:8501", "null", "--allow_origins"),
        (NAMED, "emotion.example", "https://emotion.example", None),
        (NAMED, "localhost:8501", "https://app.example", None),
        (NAMED, "other.example", None, "--allow_hosts"),
        (NAMED, "emotion.example", "http://app.example", "--allow_origins"),
        (OPEN, "container:8501", None, None),
        (OPEN, "container:8501", "https://other.example", "--allow_origins"),
        (Visitors.of("::1", ["*"], ["*"]), "other.example", "null", None),
    ],
)
def test_a_foreign_name_or_page_is_refused_with_the_flag_that_admits_it(visitors, host, origin, flag):
    refusal = visitors.refusal(Headers({"host": host} | ({"origin": origin} if origin else {})))
    assert flag in refusal if flag else refusal is None


@pytest.mark.parametrize(("hosts", "origins"), [(["https://a.example"], []), ([], ["a.example"]), ([], ["http://a/b"])])
def test_a_name_given_for_a_site_or_the_reverse_is_an_error(hosts, origins):
    with pytest.raises(emotion_tf.EmotionError, match="--allow_"):
        Visitors.of("127.0.0.1", hosts, origins)


def test_every_route_is_guarded_and_an_allowed_page_can_read_its_answer():
    photo, allowed = Path(pictures.TEMPLE).read_bytes(), {"Origin": "https://app.example"}
    with servers.running(emotion_tf.load(), visitors=NAMED) as server:
        for path in ("/", "/predict", "/v1/models/mine", "/v1/models/mine:predict"):
            for headers in ({"Host": "other.example"}, {"Origin": "https://other.example"}):
                reply = requests.request("POST" if "predict" in path else "GET", server.url + path, headers=headers)
                assert reply.status_code == 403 and "other.example" in reply.json()["error"]
        asking = allowed | {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "content-type"}
        for reply in (
            requests.options(f"{server.url}/predict", headers=asking),
            requests.post(f"{server.url}/predict", photo, headers=allowed),
        ):
            assert reply.ok and reply.headers["Access-Control-Allow-Origin"] == allowed["Origin"]
