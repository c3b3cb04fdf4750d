import base64
import concurrent.futures
import contextlib
import csv
import json
import socket
from pathlib import Path

import pytest
import requests
from google.protobuf import json_format
from PIL import Image
from tensorflow.core.protobuf import meta_graph_pb2
from tensorflow_serving.apis import get_model_status_pb2

import emotion_tf
from emotion_tf.serving.limits import Limits
from tests import clips, pictures, servers

TEMPLE, FLOWER = Path(pictures.TEMPLE).read_bytes(), Path(pictures.FLOWER).read_bytes()
B64 = [{"b64": base64.b64encode(content).decode()} for content in (TEMPLE, FLOWER)]
HUGE = pictures.encoded(Image.new("1", (8200, 8000)))
PREDICT = "/v1/models/picture:predict"
MARKUP = "=<img src=x onerror=document.title='ran'>.jpg"


@pytest.fixture(scope="module")
def url():
    with servers.running(emotion_tf.load(), "picture", Limits(max_megabytes=1, max_frames=4, queue=4)) as running:
        yield running.url


def test_rows_columns_and_uploads_all_give_predicts_answer(url):
    expected = emotion_tf.predict([TEMPLE, FLOWER])
    rows = requests.post(url + PREDICT, json={"instances": [B64[0], {"image_bytes": B64[1]}]}).json()["predictions"]
    columns = requests.post(f"{url}/v1/models/picture/versions/1:predict", json={"inputs": B64}).json()["outputs"]
    assert columns == {name: [row[name] for row in rows] for name in rows[0]}
    for row, each in zip(rows, expected, strict=True):
        assert dict(zip(row["classes"], row["scores"], strict=True)) == pytest.approx(each.scores, abs=1e-5)
    assert requests.post(f"{url}/predict", data=TEMPLE).json()["emotion"] == expected[0].emotion
    form = [("a", (MARKUP, FLOWER)), ("b", ("b.jpg", TEMPLE))]
    assert [record["path"] for record in requests.post(f"{url}/predict", files=form).json()] == [MARKUP, "b.jpg"]
    assert (
        next(csv.DictReader(requests.post(f"{url}/predict?csv", files=form).text.splitlines()))["path"] == f"'{MARKUP}"
    )


def test_a_bad_file_in_a_form_gets_an_error_record_and_the_rest_are_scored(url):
    contents = {"cut.jpg": TEMPLE[:9000], "good.jpg": FLOWER, "huge.png": HUGE, "empty.jpg": b""}
    form = [("file", each) for each in contents.items()]
    cut, good, huge, empty = records = requests.post(f"{url}/predict?draw", files=form).json()
    assert [record["path"] for record in records] == list(contents) and {"scores", "drawing"} <= good.keys()
    assert "cut short" in cut["error"] and "65 megapixels" in huge["error"] and "empty" in empty["error"]
    rows = csv.DictReader(requests.post(f"{url}/predict?csv", files=form).text.splitlines())
    assert [row["error"] for row in rows] == [record.get("error", "") for record in records]


def test_status_and_metadata_parse_as_tensorflow_servings_messages(url):
    status = json_format.Parse(
        requests.get(f"{url}/v1/models/picture").text, get_model_status_pb2.GetModelStatusResponse()
    )
    assert status.model_version_status[0].state == get_model_status_pb2.ModelVersionStatus.AVAILABLE
    offered = requests.get(f"{url}/v1/models/picture/metadata").json()["metadata"]["signature_def"]["signature_def"]
    default = json_format.ParseDict(offered["serving_default"], meta_graph_pb2.SignatureDef())
    assert list(default.inputs) == ["image_bytes"]
    assert [x.size for x in default.outputs["scores"].tensor_shape.dim] == [-1, len(emotion_tf.predict(TEMPLE).scores)]


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/predict", TEMPLE[:9000], 400, "cut short"),
        ("/predict", b"", 400, "empty"),
        ("/predict", pictures.TEMPLE.encode(), 400, "not a picture"),
        ("/predict?people=perhaps", TEMPLE, 400, "true or false"),
        ("/predict?poeple", TEMPLE, 400, "got 'poeple'"),
        ("/predict?labels=a,b&labels=c,d", TEMPLE, 400, "each once"),
        ("/predict?labels=cozy", TEMPLE, 400, "two or more"),
        (f"/predict?labels={','.join(map(str, range(101)))}", TEMPLE, 400, "at most 100"),
        ("/predict?fps=nan", TEMPLE, 400, "above zero"),
        ("/predict?rating_scale=9,1", TEMPLE, 400, "LOW below HIGH"),
        ("/predict", bytes(2 << 20), 413, "1 MB"),
        ("/predict", [bytes(1 << 19)] * 3, 413, "1 MB"),
        ("/v1/models/other:predict", {"instances": B64}, 404, "Servable not found"),
        (PREDICT, b"{", 400, "not JSON"),
        (PREDICT, b"[" * 100_000, 400, "not JSON"),
        (PREDICT, {"instances": B64, "inputs": B64}, 400, "either"),
        (PREDICT, {"instances": [pictures.TEMPLE]}, 400, "b64"),
        (PREDICT, {"instances": [{"b64": 7}]}, 400, "b64"),
        (PREDICT, {"instances": [B64[0], {"b64": "AAAA"}]}, 400, "picture 1: not a picture"),
        (PREDICT, {"instances": []}, 400, "from 1 to 64"),
        (PREDICT, {"inputs": {"image": B64}}, 400, "expected the inputs image_bytes"),
        (PREDICT, {"signature_name": ["x"], "inputs": B64}, 400, "signatures"),
        (PREDICT, {"signature_name": "pixels", "instances": [[[[1, 2, 300]]]]}, 400, "0 to 255"),
        (PREDICT, {"signature_name": "pixels", "instances": [[[[1, 2, 3]], []]]}, 400, "differ in length"),
        (PREDICT, {"signature_name": "pixels", "instances": [[[[1, 2, 3]]], [[[1, 2, 3]] * 2]]}, 400, "[1, 2, 3] in"),
        (PREDICT, {"signature_name": "pixels", "inputs": [[[[1, 2, 3]] * 2], [[[1, 2, 3]]] * 2]}, 400, "[2, 1, 3] in"),
        ("/predict", HUGE, 400, "65 megapixels"),
        (PREDICT, {"instances": [{"b64": base64.b64encode(HUGE).decode()}]}, 400, "65 megapixels"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_gets_its_cause(url, path, body, status, cause):
    reply = requests.post(
        url + path, data=json.dumps(body) if isinstance(body, dict) else iter(body) if isinstance(body, list) else body
    )
    assert reply.status_code == status and cause in reply.json()["error"]


def test_a_full_queue_answers_429_and_recovers(url):
    with contextlib.ExitStack() as stack:
        for _ in range(4):  # Each holds its place by never finishing its body.
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))))
            connection.sendall(
                b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n"
            )
            assert b"100" in connection.recv(99)
        assert requests.post(f"{url}/predict", data=b"x").status_code == 429
        assert requests.get(f"{url}/v1/models/picture").status_code == 200
    servers.wait_until(lambda: requests.post(f"{url}/predict", data=b"x").status_code != 429)
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        replies = pool.map(
            lambda content: requests.post(f"{url}/predict", data=content).json(), [TEMPLE, FLOWER, TEMPLE]
        )
        assert [reply["attributes"]["scene"] == "pagoda" for reply in replies] == [True, False, True]


def test_words_and_a_scale_are_answered_as_predict_answers_them(url):
    expected = emotion_tf.predict(FLOWER, ["flower", "car"], rating_scale=(-1, 1))
    found = requests.post(f"{url}/predict?labels=flower,car&rating_scale=-1,1", FLOWER).json()
    assert found["emotion"] == "flower" and found["scores"] == pytest.approx(expected.scores, abs=1e-4)
    assert found["valence"] == pytest.approx(expected.valence, abs=1e-4)


def test_a_model_of_people_scores_each_on_words():
    with servers.running(emotion_tf.load("people")) as server:
        found = requests.post(f"{server.url}/predict?labels=engaged,bored", Path(pictures.PORTRAIT).read_bytes()).json()
    assert [list(person["scores"]) for person in found["people"]] == [["engaged", "bored"]]


def test_a_video_gives_a_record_a_frame_up_to_the_limit(url, tmp_path):
    clip = clips.write(tmp_path / "clip.mp4", seconds=3).read_bytes()
    found, expected = requests.post(f"{url}/predict", clip).json(), emotion_tf.predict(tmp_path / "clip.mp4")
    assert [(x["timestamp"], x["emotion"]) for x in found] == [(x.timestamp, x.emotion) for x in expected]
    assert len(found) == 3 and requests.post(f"{url}/predict?csv", clip).text.startswith("path,width,height,timestamp")
    form = [("file", each) for each in {"a.mp4": clip, "b.mp4": clip[:99], "c.jpg": FLOWER}.items()]
    *frames, rest, broken, photo = requests.post(f"{url}/predict?fps=2", files=form).json()
    assert [frame["timestamp"] for frame in frames] == [0, 0.5, 1, 1.5] and "from 2.0 seconds on" in rest["error"]
    assert "the video is damaged" in broken["error"] and photo["path"] == "c.jpg" and "scores" in photo
