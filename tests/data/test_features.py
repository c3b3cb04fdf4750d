import numpy as np
import pytest

from emotion_tf import labels
from emotion_tf.backbones import registry
from emotion_tf.data import attributes, features
from emotion_tf.engines.int8 import Int8Engine
from emotion_tf.framing import Framing
from emotion_tf.media import images
from tests import pictures


class CountingEngine:
    def __init__(self, identity):
        self.identity, self.runs = identity, 0

    def map(self, prepare, items):
        for context, inputs in map(prepare, items):
            self.runs += bool(inputs)
            yield context, inputs and {"pooled": inputs["pixels"].mean(axis=(0, 1), dtype="f4")}


def test_features_are_computed_once_for_each_picture_engine_and_framing(tmp_path, monkeypatch):
    monkeypatch.setenv("EMOTION_TF_HOME", str(tmp_path))
    a, b, c = (features.whole(pictures.encoded(pictures.noise(seed))) for seed in range(3))
    engine, other, framing = CountingEngine("one"), CountingEngine("two"), Framing(8)
    first = features.extract([a, b], 2, engine, framing)
    second = features.extract([b, c], 2, engine, framing)
    np.testing.assert_array_equal(first["pooled"][1], second["pooled"][0])
    assert engine.runs == 3
    features.extract([a], 1, engine, Framing(9))
    features.extract([a], 1, other, framing)
    assert (engine.runs, other.runs) == (4, 1)


@pytest.mark.parametrize(
    ("colours", "brightness", "colorfulness"),
    [
        ([(51, 51, 51)], 0.2, 0),
        ([(255, 0, 0)], 0.299, 0.3 * (255**2 + 127.5**2) ** 0.5 / 109),
        ([(20, 0, 10), (0, 20, 10)], (2.99 + 5.87 + 1.14) / 255, 20 / 109),
    ],
)
def test_measured_attributes_equal_values_worked_by_hand(colours, brightness, colorfulness):
    found = attributes.measure(np.uint8([colours]))
    assert (found["brightness"][0], found["colorfulness"][0]) == pytest.approx((brightness, colorfulness), abs=1e-6)


def test_the_labeller_finds_the_scene_and_sees_no_face_where_there_is_none():
    backbone = registry.find("siglip2")
    encoded = [pictures.encoded(images.decode(path).image) for path in (pictures.TEMPLE, pictures.FLOWER)]
    pooled = features.extract(map(features.whole, encoded), 2, Int8Engine(registry.pinned_trunk()), backbone.framing)[
        "pooled"
    ]
    found = attributes.ZeroShotLabeller(backbone.text)(pooled)
    assert labels.SCENES[int(found["scene"][0, 0])] in ("pagoda", "temple", "palace", "pavilion")
    assert found["facial_expression"].ravel().tolist() == [6, 6]
