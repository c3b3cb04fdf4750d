"""MBN's face networks, S-FER and B-FER, up to their features. No weights are published: train them on FER-2013."""

import keras
from keras import layers, ops

from emotion_tf.backbones import layers as own_layers

_DROPOUT = 0.3
# Filters, whether dropout follows the convolution, and the pool's stride.
_SFER_BLOCKS = (
    *((8, False, 1), (16, True, 1), (32, False, 1), (64, True, 1)),
    *((128, False, 2), (256, True, 2), (256, True, 2)),
)
# Filters, kernel, padding, and whether a pool follows.
_BFER_LAYERS = (
    *((32, 3, 1, False), (64, 3, 1, True), (128, 3, 1, False), (256, 3, 1, False), (512, 1, 1, True)),
    *((1024, 3, 1, False), (1024, 3, 1, True), (512, 3, 1, False), (256, 3, 0, False)),
)


def sfer(size: int) -> keras.Model:
    pixels, x = _input(size)
    x = ops.mean(x, axis=-1, keepdims=True)
    for filters, dropout, stride in _SFER_BLOCKS:
        x = layers.Conv2D(filters, 3)(x)
        x = own_layers.Dropout(_DROPOUT)(x) if dropout else x
        x = ops.relu(layers.MaxPooling2D(2, stride)(own_layers.batch_norm()(x)))
    x = layers.Flatten()(x)
    for width in (512, 256):
        x = ops.relu(own_layers.Dropout(_DROPOUT)(layers.Dense(width)(x)))
    return keras.Model(pixels, x, name="sfer")


def bfer(size: int) -> keras.Model:
    pixels, x = _input(size)
    for filters, kernel, padding, pooled in _BFER_LAYERS:
        x = layers.Conv2D(filters, kernel, use_bias=False, activation="relu")(layers.ZeroPadding2D(padding)(x))
        x = own_layers.batch_norm()(x)
        x = layers.MaxPooling2D(2)(x) if pooled else x
    return keras.Model(pixels, x, name="bfer")


def _input(size: int) -> tuple[keras.KerasTensor, keras.KerasTensor]:
    pixels = keras.Input((size, size, 3))
    return pixels, layers.Rescaling(1 / 127.5, -1)(pixels)
