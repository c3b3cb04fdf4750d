"""MBN, from "Multi-Branch Network for Imagery Emotion Prediction". Its authors released no weights.

The network is a trunk for each of a person's context, body and face, or for any of them, and the fusion below.
Context and body alone are Kosti's fusion model.
"""

from collections.abc import Mapping

import keras
import numpy as np
from keras import layers, ops

from emotion_tf.backbones import layers as own_layers
from emotion_tf.manifest import EXPRESSION, FACE, HAS_FACE, PERSON_VIEWS, Manifest
from emotion_tf.models import heads

_DROPOUT = 0.5


def views_of(manifest: Manifest) -> list[str]:
    return [view for view in PERSON_VIEWS if view in manifest.trunks]


def head(manifest: Manifest) -> keras.Model:
    """From each view's features to each target's output. An unseen face counts as zeros, whatever is passed.

    The adapted head also reads the features directly, so that it can start from what the class names predict.
    Where its face branch is a model of expressions, it reads that model's answers as well.
    """
    inputs = {view: keras.Input((manifest.head.widths[view],), name=view) for view in views_of(manifest)}
    features = {view: heads.standardised(x, view) if manifest.head.is_adapted else x for view, x in inputs.items()}
    if FACE in inputs:
        inputs[HAS_FACE] = keras.Input((1,), name=HAS_FACE)
        if EXPRESSION in manifest.head.widths:
            layer = layers.Dense(manifest.head.widths[EXPRESSION], trainable=False, name=EXPRESSION)
            features[EXPRESSION] = heads.centred(ops.softmax(layer(inputs[FACE])), EXPRESSION)
        features |= {name: features[name] * inputs[HAS_FACE] for name in (FACE, EXPRESSION) if name in features}
    joined = ops.concatenate(list(features.values()), axis=1)
    x = layers.Dense(manifest.head.hidden_width, name="fusion")(joined)
    x = own_layers.Dropout(_DROPOUT, name="fusion_dropout")(ops.relu(own_layers.batch_norm("fusion_norm")(x)))
    if manifest.head.is_adapted:
        x = ops.concatenate([joined, own_layers.Gain(name="fusion_gain", trainable=False)(x)], axis=1)
    return keras.Model(inputs, heads.outputs(dict.fromkeys(manifest.targets, x)), name="mbn_head")


def expression_chances(head: keras.Model, faces: np.ndarray) -> np.ndarray:
    return np.asarray(ops.softmax(head.get_layer(EXPRESSION)(faces)))


def whole(trunks: Mapping[str, keras.Model], head: keras.Model) -> keras.Model:
    """Takes pixels for the views in `trunks`, and the head's other inputs as they are."""
    inputs, features = {}, {}
    for name, tensor in head.input.items():
        if trunk := trunks.get(name):
            inputs[name] = keras.Input(trunk.input["pixels"].shape[1:], name=name)
            pooled = keras.Model(trunk.input, trunk.output["pooled"], name=f"{name}_trunk")
            features[name] = ops.cast(pooled({"pixels": inputs[name]}), "float32")
        else:
            inputs[name] = features[name] = keras.Input(tensor.shape[1:], name=name)
    return keras.Model(inputs, head(features), name="mbn")
