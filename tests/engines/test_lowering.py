import collections

import keras
import numpy as np
import pytest
from keras import layers, ops

from emotion_tf.engines import lowering
from emotion_tf.engines.runtime import Session


def lowered(apply):
    pixels = keras.Input((6, 6, 4), name="pixels")
    model = keras.Model({"pixels": pixels}, {"found": apply(layers.Rescaling(1.0)(pixels))})
    return model, lowering.lower(model, ranges=collections.defaultdict(lambda: (-4, 4), any=()))


@pytest.mark.parametrize(
    ("apply", "cause"),
    [
        (layers.Conv2D(4, 3, padding="same"), "padding='same'"),
        (layers.Conv2D(4, 3, groups=2), "groups=2"),
        (layers.Conv2D(4, 3, dilation_rate=2), "dilation_rate"),
        (layers.Conv2D(4, 3, use_bias=False), "use_bias=False"),
        (layers.Conv2D(4, 3, activation="tanh"), "the activation"),
        (layers.Conv2D(4, 3, activation="relu"), "in this range"),
        (layers.MaxPooling2D(padding="same"), "padding='same'"),
        (layers.ZeroPadding2D((1, 2)), "uneven"),
        (layers.ZeroPadding2D(1), "only before a convolution"),
        (layers.LayerNormalization(axis=1), "axis="),
        (layers.BatchNormalization(scale=False), "scale=False"),
        (lambda x: layers.Dropout(0.5)(x, training=True), "the keyword training"),
        (lambda x: ops.max(x, axis=1, initial=3.0), "initial=3"),
        (ops.mean, "axis=None"),
        (ops.tanh, "any form of Tanh"),
    ],
)
def test_an_argument_that_is_not_implemented_is_refused(apply, cause):
    with pytest.raises(NotImplementedError, match=cause):
        lowered(apply)


@pytest.mark.parametrize(
    ("apply", "tolerance"),
    [
        (lambda x: layers.Conv2D(4, 3, 2)(layers.ZeroPadding2D(1)(x)), 0.08),
        (layers.LayerNormalization(scale=False, beta_initializer="ones"), 1e-5),
        (layers.LayerNormalization(center=False), 1e-5),
    ],
)
def test_what_is_implemented_equals_keras(apply, tolerance):
    keras.utils.set_random_seed(0)
    (model, graph), pixels = lowered(apply), np.random.default_rng(0).uniform(-1, 1, (1, 6, 6, 4)).astype("f4")
    expected = model({"pixels": pixels})["found"][0]
    np.testing.assert_allclose(Session(graph)({"pixels": pixels[0]})["found"], expected, atol=tolerance)


def test_a_split_int8_product_equals_the_whole_one_and_copies_nothing():
    tokens, dense = keras.Input((5, 64), name="tokens"), layers.Dense(96, bias_initializer="random_normal")
    example = {"tokens": np.random.default_rng(0).normal(size=(5, 64))}
    whole = lowering.lower(keras.Model({"tokens": tokens}, {"all": dense(tokens)}), int8=True)
    parts = dict(zip("abc", ops.split(dense(tokens), [16, 64], axis=2), strict=True))
    split = lowering.lower(keras.Model({"tokens": tokens}, parts), int8=True)
    found = Session(split)(example)
    np.testing.assert_allclose(np.hstack([found[name] for name in "abc"]), Session(whole)(example)["all"], atol=1e-6)
    assert b"Split" not in split
