import base64
import json
import os
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import emotion_tf
from emotion_tf.serving import rest, signatures
from tests import emotic, pictures

SMALL = "tests.backbones.own_backbones:small"
# As TensorFlow Serving loads and warms up a model: in a session, by its signatures, with this package out of reach.
LOAD = """
import sys
sys.modules["emotion_tf"] = sys.modules["keras"] = None
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog
with tf.compat.v1.Session(graph=tf.Graph()) as session:
    offered = tf.compat.v1.saved_model.load(session, ["serve"], sys.argv[1]).signature_def
    for record in tf.compat.v1.io.tf_record_iterator(sys.argv[1] + "/assets.extra/tf_serving_warmup_requests"):
        request = PredictionLog.FromString(record).predict_log.request
        signature = offered[request.model_spec.signature_name]
        feeds = {signature.inputs[name].name: tf.make_ndarray(x) for name, x in request.inputs.items()}
        print(request.model_spec.signature_name, session.run(signature.outputs["scores"].name, feeds).shape)
"""


def b64(value):
    if isinstance(value, bytes):
        return {"b64": base64.b64encode(value).decode()}
    return [b64(each) for each in value] if isinstance(value, list) else value


def check_against_the_server(folder, model, signature, tolerance, **inputs):
    specs = signatures.inputs(model.manifest)[signature]
    function = (loaded := tf.saved_model.load(folder)).signatures[signature]
    found = function(**{name: tf.constant(value, specs[name].dtype) for name, value in inputs.items()})
    request = {"signature_name": signature, "inputs": {name: b64(value) for name, value in inputs.items()}}
    expected = rest.predict(model, json.dumps(request).encode())["outputs"]
    assert found.keys() == expected.keys() == signatures.outputs(model.manifest).keys()
    for name, spec in signatures.outputs(model.manifest).items():
        assert found[name].dtype == spec.dtype and found[name].shape.is_compatible_with(spec.shape), name
        if name.startswith("expression"):  # The server reads faces in int8, whatever the model's own backbones.
            if spec.dtype == "float32":
                np.testing.assert_allclose(found[name], expected[name], atol=0.1)
            else:
                assert ((found[name] == "").numpy() == (np.array(expected[name]) == "")).all()
        elif spec.dtype == "float32":
            np.testing.assert_allclose(found[name], expected[name], atol=tolerance * (1 if "scores" in name else 4))
        elif tolerance < 0.02 or name != "emotions":
            assert found[name].numpy().astype(type(np.ravel(expected[name])[0])).tolist() == expected[name], name
    return loaded


def test_a_run_with_every_kind_of_target_exports_as_the_next_version(cli, class_folders, tmp_path):
    cells = {"flower": "flower,warm;bright,a", "temple": "temple,bright,b"}
    rows = [
        f"{path},{cells[path.parent.name]},{index}.5" for index, path in enumerate(sorted(class_folders.glob("*/*")))
    ]
    (tmp_path / "labels.csv").write_text("\n".join(["path,emotion,tags,kind,light/lux", *rows]))
    flags = ["--backbone=convnextv2_atto", "--nopretrained", "--image_size=32", "--epochs=3", "--branches=brightness"]
    cli("train", f"--data={tmp_path}/labels.csv", f"--run={tmp_path}/run", *flags, "--learning_rate=1e-3")
    (tmp_path / "out/7").mkdir(parents=True)
    cli("export", f"--model={tmp_path}/run", f"--output={tmp_path}/out")
    assert sorted(os.listdir(tmp_path / "out")) == ["7", "8"]
    assert b"XlaMustCompile" not in (tmp_path / "out/8/saved_model.pb").read_bytes()
    model, files = (
        emotion_tf.load(tmp_path / "run"),
        [path.read_bytes() for path in sorted(class_folders.glob("*/3.jpg"))],
    )
    check_against_the_server(tmp_path / "out/8", model, "serving_default", 0.015, image_bytes=files)
    check_against_the_server(
        tmp_path / "out/8", model, "pixels", 0.015, pixels=[np.asarray(pictures.noise(0)).tolist()]
    )


def test_mbn_takes_padded_boxes_and_optional_faces(cli, people_records, tmp_path):
    cli(
        "train",
        f"--data={people_records.path}",
        f"--run={tmp_path}/run",
        f"--backbone={SMALL}",
        "--image_size=32",
        "--epochs=20",
    )
    cli("export", f"--model={tmp_path}/run", f"--output={tmp_path}/out")
    model, image = emotion_tf.load(tmp_path / "run"), emotic.picture(["green", "blue"], 5)
    inputs = {
        "image_bytes": [pictures.encoded(image)] * 2,
        "boxes": [list(emotic.BOXES), [emotic.BOXES[1], [9000, 0, 9100, 50]]],
    }
    face = pictures.encoded(image.crop((19, 10, 43, 34)))
    check_against_the_server(tmp_path / "out/1", model, "serving_default", 0.015, **inputs)
    check_against_the_server(
        tmp_path / "out/1", model, "with_faces", 0.015, **inputs, face_bytes=[[face, b""], [b"", b""]]
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["picture", "people", "face"])
def test_a_shipped_model_loads_in_a_bare_session_and_agrees_with_predict(cli, tmp_path, name):
    cli("export", f"--model={name}", f"--output={tmp_path}")
    assert sum(path.stat().st_size for path in tmp_path.rglob("*")) < 450e6
    model, exif = emotion_tf.load(name), Image.Exif()
    done = subprocess.run([sys.executable, "-c", LOAD, tmp_path / "1"], capture_output=True, text=True, cwd=tmp_path)
    assert [line.split()[0] for line in done.stdout.splitlines()] == list(signatures.inputs(model.manifest)), (
        done.stderr
    )

    exif[0x0112] = 8
    photo = Image.open(pictures.FLOWER if name == "picture" else pictures.PORTRAIT)
    inputs = {"image_bytes": [pictures.encoded(photo.transpose(Image.Transpose.ROTATE_270), "JPEG", exif=exif)]}
    inputs |= {"boxes": [[[0, 20, 512, 600]]]} if name == "people" else {}
    check_against_the_server(tmp_path / "1", model, "serving_default", 0.1, **inputs)
