"""A4Net, from "Attributes-aware Visual Emotion Representation Learning". Its authors released no weights.

The network is a trunk, which pools features out of a backbone, and the head below.
"""

from collections.abc import Mapping, Sequence

import keras
import numpy as np
from keras import layers, ops

from emotion_tf.backbones import layers as own_layers
from emotion_tf.labels import Target

EARLY_BRANCHES = ("brightness", "colorfulness")
_HIDDEN_WIDTH = 256
_INPUT_DROPOUT, _HIDDEN_DROPOUT = 0.3, 0.5


def output_name(index: int) -> str:
    """Outputs go by position, since a target's name may be anything that a user types."""
    return f"output{index}"


def feature_widths(trunk: keras.Model) -> dict[str, int]:
    return {name: tensor.shape[-1] for name, tensor in trunk.output.items()}


def head(widths: Mapping[str, int], targets: Sequence[Target], branches: Sequence[str]) -> keras.Model:
    """From a trunk's features to each target's logits or number.

    Each of `branches` is a target with a feature vector of its own. All other targets read the
    fusion of those vectors with `pooled` (the paper's equation 9).
    """
    inputs = {name: keras.Input((widths[name],), name=name) for name in _needed_features(branches)}
    features = {name: _standardised(tensor, name) for name, tensor in inputs.items()}
    fused = pooled = features["pooled"]
    read_from = {}
    for name in branches:
        if name in EARLY_BRANCHES:
            vector = read_from[name] = layers.Dense(widths["pooled"], name=f"{name}_vector")(features["early"])
        else:
            vector = _late_branch(ops.concatenate([pooled, features["late"]], axis=1), widths["pooled"], name)
            # Like the stage that it stands in for, the branch is residual.
            read_from[name] = pooled + vector
        fused = fused + own_layers.Gain(name=f"{name}_fusion")(vector)
    outputs = {
        output_name(index): layers.Dense(target.output_width, name=f"{output_name(index)}_layer")(
            read_from.get(target.name, fused)
        )
        for index, target in enumerate(targets)
    }
    return keras.Model(inputs, outputs, name="a4net_head")


def output_layer(model: keras.Model, index: int) -> layers.Dense:
    return model.get_layer(f"{output_name(index)}_layer")


def rescale_output(model: keras.Model, index: int, scale: float, shift: float | np.ndarray) -> None:
    """Folds `output * scale + shift` into an output's own weights."""
    kernel, bias = output_layer(model, index).get_weights()
    output_layer(model, index).set_weights([kernel * scale, bias * scale + shift])


def _needed_features(branches: Sequence[str]) -> list[str]:
    return sorted({"pooled", *("early" if name in EARLY_BRANCHES else "late" for name in branches)})


def _standardised(features: keras.KerasTensor, name: str) -> keras.KerasTensor:
    """The paper's NORM, then a centre and a scale that are measured on the training pictures."""
    x = layers.LayerNormalization(epsilon=1e-6, center=False, scale=False, name=f"{name}_norm")(features)
    x = own_layers.Shift(name=f"{name}_centre", trainable=False)(x)
    return own_layers.Gain(name=f"{name}_scale", trainable=False)(x)


def _late_branch(x: keras.KerasTensor, width: int, name: str) -> keras.KerasTensor:
    x = layers.Dropout(_INPUT_DROPOUT, name=f"{name}_input_dropout")(x)
    x = ops.gelu(layers.Dense(_HIDDEN_WIDTH, name=f"{name}_hidden")(x))
    x = layers.Dropout(_HIDDEN_DROPOUT, name=f"{name}_hidden_dropout")(x)
    # Zero at first, so that training starts from exactly what the class names predict.
    return layers.Dense(width, kernel_initializer="zeros", name=f"{name}_vector")(x)
