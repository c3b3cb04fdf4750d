import dataclasses

import keras
import numpy as np
import pytest

from emotion_tf.backbones import siglip2, spec, taps, weights
from emotion_tf.engines import lowering, selection
from emotion_tf.engines.int8 import Int8Engine
from emotion_tf.engines.keras_engine import KerasEngine
from emotion_tf.engines.runtime import Session

SHAPE = siglip2.Shape(width=64, depth=4, heads=2, mlp_width=128, image_size=32, patch_size=8, late_blocks=(1, 2))
PIXELS = np.random.default_rng(0).integers(256, size=(11, 32, 32, 3), dtype=np.uint8)


@pytest.fixture(scope="module")
def tower():
    model, generator = siglip2.vision_tower(SHAPE), np.random.default_rng(1)
    model.set_weights([value + generator.normal(0, 0.05, value.shape) for value in model.get_weights()])
    return model


@pytest.fixture
def network(tower, tmp_path, monkeypatch):
    monkeypatch.setenv("EMOTION_TF_HOME", str(tmp_path))
    return spec.Network("tiny", lambda: tower, has_fast_path=True)


def run(engine, pixels):
    return np.stack([found["pooled"] for _, found in engine.map(lambda p: (None, {"pixels": p}), pixels)])


@pytest.mark.parametrize("weightless", [False, True])
def test_a_float_graph_equals_the_keras_model(tower, weightless):
    session = Session(lowering.lower(tower, weightless=weightless), weights=weights.tensors_of(tower))
    for name, expected in tower({"pixels": PIXELS[:1]}).items():
        np.testing.assert_allclose(session({"pixels": PIXELS[0]})[name], expected[0], atol=1e-4)


def test_int8_is_close_to_float_and_ignores_its_neighbours(network):
    fast, exact = run(Int8Engine(network), PIXELS), run(KerasEngine(network), PIXELS)
    assert 0 < np.abs(fast - exact).mean() < 0.03 * np.abs(exact).mean()
    np.testing.assert_allclose(run(Int8Engine(network), PIXELS[5:6])[0], fast[5], atol=1e-6)


def test_merging_tokens_that_are_alike_changes_nothing(tower):
    """With positions that only break ties, a picture of few distinct patches has few distinct tokens."""
    faint = np.random.default_rng(0).normal(0, 1e-4, (16, 64))
    merging, exact = siglip2.vision_tower(SHAPE, merged_blocks=3), siglip2.vision_tower(SHAPE)
    for model in (merging, exact):
        weights.restore(model, weights.tensors_of(tower) | {"positions/0": faint})
    striped, varied = np.tile(PIXELS[:1, :8], (1, 4, 1, 1)), PIXELS[:1]
    session = Session(lowering.lower(merging))
    for name, expected in exact({"pixels": striped}).items():
        np.testing.assert_allclose(session({"pixels": striped[0]})[name], expected[0], atol=1e-3)
    found = merging({"pixels": varied})["pooled"][0]
    np.testing.assert_allclose(session({"pixels": varied[0]})["pooled"], found, atol=1e-3)
    assert np.abs(found - exact({"pixels": varied})["pooled"][0]).max() > 0.01


def test_no_convolution_is_ever_given_a_lone_picture():
    batches = []
    pixels = keras.Input((4, 4, 3), name="pixels")
    spy = keras.layers.Lambda(lambda x: batches.append(x.shape[0]) or x, output_shape=(4, 4, 3))
    model = keras.Model({"pixels": pixels}, {"map": keras.layers.Conv2D(2, 1)(spy(pixels))})
    assert [len(taps.run(model, {"pixels": np.ones((count, 4, 4, 3), "f4")})["map"]) for count in (1, 3)] == [1, 3]
    assert batches[-2:] == [2, 3]


@pytest.mark.parametrize("engine", [Int8Engine, KerasEngine])
def test_items_without_inputs_keep_their_place(network, engine):
    outcomes = list(engine(network).map(lambda i: (i, {"pixels": PIXELS[i]} if i % 3 else None), range(11)))
    assert [(i, found is not None) for i, found in outcomes] == [(i, bool(i % 3)) for i in range(11)]
    np.testing.assert_allclose(outcomes[10][1]["pooled"], run(engine(network), PIXELS[10:])[0], atol=1e-5)


def test_the_graph_is_built_once_and_again_if_damaged(network, tmp_path):
    expected = run(Int8Engine(network), PIXELS[:2])
    np.testing.assert_array_equal(run(Int8Engine(dataclasses.replace(network, build=None)), PIXELS[:2]), expected)
    (graph,) = (tmp_path / "graphs").iterdir()
    graph.write_bytes(graph.read_bytes()[:9000] + bytes(500) + graph.read_bytes()[9500:])
    np.testing.assert_array_equal(run(Int8Engine(network), PIXELS[:2]), expected)


def test_keras_takes_over_on_a_gpu_or_without_a_fast_path(network, monkeypatch):
    monkeypatch.setattr(selection, "_has_gpu", lambda: False)
    assert isinstance(selection.engine_for(network), Int8Engine)
    assert isinstance(selection.engine_for(dataclasses.replace(network, has_fast_path=False)), KerasEngine)
    monkeypatch.setattr(selection, "_has_gpu", lambda: True)
    assert isinstance(selection.engine_for(network), KerasEngine)
