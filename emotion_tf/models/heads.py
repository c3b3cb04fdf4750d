"""What A4Net's head and MBN's have in common: standardised inputs, and a linear layer for each target."""

from collections.abc import Mapping

import keras
import numpy as np
from keras import layers

from emotion_tf.backbones import layers as own_layers
from emotion_tf.labels import Target
from emotion_tf.manifest import output_name


def standardised(features: keras.KerasTensor, name: str) -> keras.KerasTensor:
    """A layer norm, then a centre and a scale that are measured on the training pictures."""
    x = layers.LayerNormalization(epsilon=1e-6, center=False, scale=False, name=f"{name}_norm")(features)
    return centred(x, name)


def centred(x: keras.KerasTensor, name: str) -> keras.KerasTensor:
    x = own_layers.Shift(name=f"{name}_centre", trainable=False)(x)
    return own_layers.Gain(name=f"{name}_scale", trainable=False)(x)


def measure_input(head: keras.Model, name: str, rows: np.ndarray, spread: float = 1) -> tuple[float, np.ndarray]:
    """Sets the centre and scale of one input. Returns how much that magnifies a unit vector, and the rows after it."""
    return measure_centre(head, name, head.get_layer(f"{name}_norm")(rows).numpy(), spread)


def measure_centre(head: keras.Model, name: str, rows: np.ndarray, spread: float) -> tuple[float, np.ndarray]:
    """The same for an input that has no layer norm."""
    centre = rows.mean(axis=0)
    scale = spread / max(float((rows - centre).std()), 0.05)
    head.get_layer(f"{name}_centre").offset.assign(-centre)
    head.get_layer(f"{name}_scale").gain.assign(scale)
    return scale * rows.shape[1] ** 0.5, (rows - centre) * scale


def outputs(sources: Mapping[Target, keras.KerasTensor]) -> dict[str, keras.KerasTensor]:
    """Each target's logits or number, read from its source."""
    found = {}
    for index, (target, source) in enumerate(sources.items()):
        layer = layers.Dense(target.output_width, kernel_initializer="zeros", name=f"{output_name(index)}_layer")
        found[output_name(index)] = layer(source)
    return found


def output_layer(head: keras.Model, index: int) -> layers.Dense:
    return head.get_layer(f"{output_name(index)}_layer")


def rescale_output(head: keras.Model, index: int, scale: float, shift: float | np.ndarray) -> None:
    """Folds `output * scale + shift` into an output's own weights."""
    kernel, bias = output_layer(head, index).get_weights()
    output_layer(head, index).set_weights([kernel * scale, bias * scale + shift])
