from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import emotion_tf
from emotion_tf import labels
from emotion_tf.data import attributes
from emotion_tf.media import images
from tests import pictures


def test_the_shipped_model_reads_a_real_photo():
    found = emotion_tf.predict(pictures.TEMPLE)
    assert (found.path, found.width, found.height) == (pictures.TEMPLE, 640, 427)
    assert found.emotion in ("awe", "contentment")
    assert set(found.scores) == {*labels.EMOTIONS, "neutral"} and sum(found.scores.values()) == pytest.approx(
        1, abs=1e-4
    )
    assert found.valence > 6 and 1 < found.arousal < 10 and found.neutral is False
    measured = attributes.measure(np.asarray(images.decode(pictures.TEMPLE).image))
    assert found.attributes["brightness"] == pytest.approx(measured["brightness"][0], abs=0.03)
    assert found.attributes["colorfulness"] == pytest.approx(measured["colorfulness"][0], abs=0.12)
    assert found.attributes["scene"] in labels.SCENES and found.attributes["facial_expression"] is None


def test_a_blank_wall_and_an_invoice_are_neutral():
    wall = np.random.default_rng(0).normal(170, 6, (300, 400)).astype(np.uint8)
    invoice = Image.new("RGB", (500, 700), "white")
    lines = ["INVOICE 2041, OVERDUE", "", *(f"Part {n}  ....  ${n * 19.5:.2f}" for n in range(1, 9)), "", "Pay now"]
    ImageDraw.Draw(invoice).text((40, 40), "\n".join(lines), "black", font_size=28)
    for found in emotion_tf.predict([wall, invoice]):
        assert (found.emotion, found.neutral) == ("neutral", True) and 4.5 < found.valence < 6.6


def test_a_plain_portrait_is_not_unpleasant_and_neither_is_its_expression():
    found = emotion_tf.predict(pictures.PORTRAIT)
    assert found.emotion not in labels.EMOTIONS[4:] and found.attributes["facial_expression"] in (None, "happy")


def test_each_rating_lies_within_its_interval_on_the_users_scale():
    usual, own = (emotion_tf.predict(pictures.TEMPLE, rating_scale=scale) for scale in (None, (0, 90)))
    for name in ("valence", "arousal"):
        assert getattr(own, name) == pytest.approx(10 * (getattr(usual, name) - 1), abs=1e-3)
        assert own.intervals[name].low < getattr(own, name) < own.intervals[name].high


def test_every_kind_of_input_gives_the_same_answer():
    path, image = Path(pictures.FLOWER), Image.open(pictures.FLOWER)
    found = emotion_tf.predict([path, path.read_bytes(), image, np.asarray(image)])
    assert [prediction.path for prediction in found] == [pictures.FLOWER, None, None, None]
    assert all(other.scores == pytest.approx(emotion_tf.predict(path).scores, abs=1e-5) for other in found)


def test_one_bad_picture_raises_and_in_a_list_it_gets_an_error():
    with pytest.raises(emotion_tf.PictureError, match="empty"):
        emotion_tf.predict(b"")
    bad, good = emotion_tf.predict([b"", pictures.FLOWER])
    assert bad.to_dict() == {"error": "the file is empty"} and good.error is None
    with pytest.raises(emotion_tf.EmotionError, match="got int"):
        emotion_tf.predict(3)


def test_any_words_are_scored_against_each_other():
    temple, flower = emotion_tf.predict([pictures.TEMPLE, pictures.FLOWER], labels=["a Temple", "a flower"])
    assert (temple.emotion, flower.emotion, list(flower.scores)) == ("a Temple", "a flower", ["a Temple", "a flower"])
    with pytest.raises(emotion_tf.EmotionError, match="two or more different"):
        emotion_tf.predict(pictures.TEMPLE, labels=["cozy", "Cozy "])


@pytest.mark.parametrize("moods", [("positive", "negative"), ("happy", "bored"), ("safe", "dangerous")])
def test_a_pleasant_picture_takes_the_pleasant_word_in_either_order(moods):
    forwards, backwards = (emotion_tf.predict(pictures.FLOWER, labels=words) for words in (moods, moods[::-1]))
    assert forwards.emotion == moods[0] and backwards.scores == pytest.approx(forwards.scores, abs=1e-4)


def test_int8_agrees_with_float():
    paths = [pictures.TEMPLE, pictures.FLOWER, pictures.PORTRAIT]
    for fast, exact in zip(emotion_tf.predict(paths), emotion_tf.load(engine="keras").predict(paths), strict=True):
        assert fast.scores == pytest.approx(exact.scores, abs=0.08)
        assert fast.valence == pytest.approx(exact.valence, abs=0.25)
