import csv
import json

import numpy as np
import pytest
from PIL import Image

import emotion_tf
from emotion_tf import labels
from emotion_tf.engines.runtime import Session
from emotion_tf.media import boxes
from tests import emotic, pictures


@pytest.fixture(scope="module")
def model():
    return emotion_tf.load()


def test_a_person_is_found_and_nobody_is_an_empty_list(model):
    portrait, flower = model.predict([pictures.PORTRAIT, Image.open(pictures.FLOWER).convert("L")], people=True)
    (person,) = portrait.to_dict()["people"]
    assert list(person) == [
        "box",
        "box_score",
        "face_box",
        "expression",
        "expression_scores",
        "emotions",
        "scores",
        *labels.DIMENSIONS,
        "intervals",
    ]
    assert boxes.iou(np.array(person["box"]), np.array([0, 20, 512, 600])) > 0.8 and person["box_score"] > 0.9
    assert tuple(person["scores"]) == labels.CATEGORIES and 0 < len(person["emotions"]) <= 5
    assert flower.to_dict()["people"] == []
    assert portrait.scores == pytest.approx(model.predict(pictures.PORTRAIT).scores, abs=1e-5)


def test_the_context_and_each_face_pass_through_the_trunk_once(model, monkeypatch):
    passes, run = [], Session.__call__
    monkeypatch.setattr(Session, "__call__", lambda self, x: passes.append("pixels" in x) or run(self, x))
    second, first = model.predict(emotic.picture(["green", "blue"], 0), boxes=emotic.BOXES[::-1]).people
    assert sum(passes) == 1 + 2 + 1
    assert [first.box, second.box] == list(emotic.BOXES) and first.box_score is None
    assert set(first.expression_scores) == set(labels.FER_CLASSES)
    assert (second.face_box, second.expression, second.expression_scores) == (None, None, None)


def test_boxes_are_in_the_upright_full_size_picture(model):
    large, exif = emotic.picture(["green"], 0).resize((3840, 2880), Image.Resampling.NEAREST), Image.Exif()
    exif[0x0112] = 6
    turned = pictures.encoded(large.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif)
    (person,) = model.predict(turned, boxes=[[-40, 240, 1680, 2640]]).people
    assert person.box == [0, 240, 1680, 2640]
    np.testing.assert_allclose(person.face_box, np.array([19, 10, 43, 34]) * 30, atol=15)


def test_without_the_face_detector_it_says_so_once_and_in_each_record(cli, no_face_detector, tmp_path):
    lines = [
        {"path": pictures.PORTRAIT, "boxes": [[0, 20, 512, 600], [9, 9, 99, 99]]},
        {"path": pictures.FLOWER, "boxes": []},
    ]
    (tmp_path / "boxes.jsonl").write_text("\n".join(map(json.dumps, lines)))
    paths = pictures.PORTRAIT, pictures.FLOWER, pictures.TEMPLE
    outcome = cli(
        "predict",
        *paths,
        f"--boxes={tmp_path}/boxes.jsonl",
        f"--output={tmp_path}/out.csv",
        f"--draw={tmp_path}/d",
        status=1,
    )
    assert outcome.err.count("No face detector") == 1
    *rows, unlisted = csv.DictReader((tmp_path / "out.csv").open())
    assert [(row["person.number"], row["person.box.x2"]) for row in rows] == [("1", "512"), ("2", "99"), ("", "")]
    assert all("no face detector" in row["note"] and not row["person.expression"] for row in rows)
    assert "no boxes" in unlisted["error"]
    drawn = np.asarray(Image.open(next((tmp_path / "d").rglob("grace*"))), int)
    assert np.abs(drawn[400, 1] - (0xE6, 0x9F, 0)).max() < 60


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"path": "a.jpg"}', "line 1: expected"),
        ('{"path": "a.jpg", "boxes": [[5, 5, 1, 9]]}', "x1 < x2"),
        ('{"path": "a.jpg", "boxes": [1, 2, 3, 4]}', "x1 < x2"),
        ('{"path": "a.jpg", "boxes": [[1, 2, NaN, 4]]}', "x1 < x2"),
        ('{"path": "a.jpg", "boxes": []}\n' * 2, "line 2: a.jpg comes twice"),
    ],
)
def test_a_bad_line_of_boxes_is_named(cli, tmp_path, line, cause):
    (tmp_path / "boxes.jsonl").write_text(line)
    assert cause in cli("predict", f"--boxes={tmp_path}/boxes.jsonl", status=2).err


def test_a_box_outside_the_picture_is_an_error_not_a_dropped_person(model):
    with pytest.raises(emotion_tf.PictureError, match="covers nothing"):
        model.predict(pictures.FLOWER, boxes=[[1, 1, 50, 50], [700, 0, 800, 100]])


def test_the_face_model_reads_a_crop_in_colour_as_in_grey():
    face = Image.open(pictures.PORTRAIT).crop((165, 120, 365, 320))
    colour, grey = emotion_tf.load("face").predict([face, face.convert("L")])
    assert colour.emotion == grey.emotion and set(colour.scores) == set(labels.FER_CLASSES)
    assert colour.emotion in ("neutral", "happy", "sad") and colour.attributes is None


def test_each_person_is_scored_on_free_words(model):
    pair = Image.new("RGB", (448, 224))
    for left, path in ((0, pictures.PORTRAIT), (224, pictures.FLOWER)):
        pair.paste(Image.open(path).resize((224, 224)), (left, 0))
    found = model.predict(pair, ["a naval officer", "a flower"], boxes=[[0, 0, 224, 224], [224, 0, 448, 224]])
    assert [(person.emotion, person.emotions) for person in found.people] == [
        ("a naval officer", None),
        ("a flower", None),
    ]
