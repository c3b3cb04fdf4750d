"""Boxes as TensorFlow Serving and the SavedModel take them. `test_export.py` compares the two directly."""

import base64
import json

import pytest
from PIL import Image

import emotion_tf
from emotion_tf.serving import rest, signatures
from emotion_tf.serving.limits import BadRequest, Limits
from tests import pictures

BOX = [10, 10, 50, 90]


def b64(image, kind="PNG", **options):
    return {"b64": base64.b64encode(pictures.encoded(image, kind, **options)).decode()}


PICTURE = b64(pictures.noise(0, (60, 100)))


@pytest.fixture(scope="module")
def model():
    return emotion_tf.load("people")


def ask(model, **request):
    return rest.predict(model, json.dumps(request).encode(), Limits(max_megapixels=1))


@pytest.mark.parametrize(
    ("boxes", "cause"),
    [
        ([[BOX], [BOX, BOX]], r"\[1, 4\] in picture 0 and \[2, 4\] in picture 1"),
        ([[BOX], []], r"\[0\] in picture 1"),
        ([[]], r"shape \[0\].*\[0, 0, 0, 0\]"),
        ([BOX], r"shape \[4\]"),
        ([[BOX, BOX[:3]]], "differ in length"),
        ([[[0] * 4] * 201], "at most 200"),
    ],
)
def test_boxes_that_make_no_tensor_of_the_signatures_shape_are_refused(model, boxes, cause):
    rows = [{"image_bytes": PICTURE, "boxes": each} for each in boxes]
    for request in ({"instances": rows}, {"inputs": {"image_bytes": [PICTURE] * len(boxes), "boxes": boxes}}):
        with pytest.raises(BadRequest, match=cause):
            ask(model, **request)


def test_a_box_that_covers_nothing_of_the_upright_picture_is_padding(model):
    (exif := Image.Exif())[0x0112] = 6
    upright_60_by_100 = b64(pictures.noise(0, (100, 60)), "JPEG", exif=exif)
    boxes = [[5, 70, 55, 120], [70, 5, 95, 55], [-30, 5, 0, 55], [50, 90, 10, 10], [0] * 4]
    (row,) = ask(model, instances=[{"image_bytes": upright_60_by_100, "boxes": boxes}])["predictions"]
    assert row["valence"][0] >= 1
    assert all(row[name][1:] == [blank] * 4 for name, blank in signatures.blank(model.manifest).items())
    (nobody,) = ask(model, instances=[{"image_bytes": PICTURE, "boxes": [[0] * 4]}])["predictions"]
    assert (nobody["valence"], nobody["width"]) == ([0], 60)


def test_the_limit_on_pixels_holds_for_face_crops_too(model):
    instance = {"image_bytes": PICTURE, "boxes": [BOX], "face_bytes": [b64(Image.new("1", (1001, 1000)))]}
    with pytest.raises(BadRequest, match=r"a face crop.*1 megapixels"):
        ask(model, signature_name="with_faces", instances=[instance])
