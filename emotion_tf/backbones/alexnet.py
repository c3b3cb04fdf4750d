"""AlexNet's convolutions in torchvision's shape (Krizhevsky, 2014, arXiv:1404.5997). KerasHub has none."""

from collections.abc import Mapping

import keras
import numpy as np
from keras import layers

from emotion_tf.backbones import weights
from emotion_tf.errors import EmotionError

# torchvision's index, filters, kernel, stride, padding, and whether a pool follows.
_CONVOLUTIONS = (
    (0, 64, 11, 4, 2, True),
    (3, 192, 5, 1, 2, True),
    (6, 384, 3, 1, 1, False),
    (8, 256, 3, 1, 1, False),
    (10, 256, 3, 1, 1, True),
)


def network(size: int) -> keras.Model:
    image = x = keras.Input((size, size, 3))
    for index, filters, kernel, stride, padding, pooled in _CONVOLUTIONS:
        x = layers.Conv2D(filters, kernel, stride, activation="relu", name=f"conv{index}")(
            layers.ZeroPadding2D(padding)(x)
        )
        if pooled:
            x = layers.MaxPooling2D(3, 2)(x)
    return keras.Model(image, x, name="alexnet")


def load_weights(model: keras.Model, tensors: Mapping[str, np.ndarray]) -> None:
    try:
        found = {f"conv{index}": weights.torch_layer(tensors, f"features.{index}") for index, *_ in _CONVOLUTIONS}
    except KeyError as error:
        raise EmotionError(f"expected AlexNet's weights, named as by torchvision; {error} is missing") from error
    weights.assign(model, found)
