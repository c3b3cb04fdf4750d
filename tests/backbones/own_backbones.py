"""Backbones as a researcher would plug them in."""

import keras
from keras import layers


def small():
    image = keras.Input((None, None, 3))
    x = layers.Rescaling(1 / 127.5, -1)(image)
    for _ in range(3):
        x = layers.Conv2D(16, 2, 2, activation="relu")(x)
    return keras.Model(image, x)


class Square(layers.Layer):
    def call(self, inputs):
        return keras.ops.square(inputs / 255)


def with_custom_layer():
    return keras.Sequential(
        [keras.Input((32, 32, 3)), Square(), layers.Conv2D(4, 4, 4), layers.Flatten(), layers.Dense(6)]
    )


def from_keras_cv():
    import keras_cv

    return keras_cv.models.ResNetBackbone(
        stackwise_filters=[8, 8, 16, 16],
        stackwise_blocks=[1] * 4,
        stackwise_strides=[1, 2, 2, 2],
        include_rescaling=True,
    )


def not_a_model():
    return 3


def with_batch_norm():
    pixels = keras.Input((None, None, 3))
    x = keras.layers.Rescaling(1 / 255)(pixels)
    for _ in range(2):
        x = keras.layers.Conv2D(8, 3, 2, "same", use_bias=False)(x)
        x = keras.layers.Activation("tanh")(keras.layers.BatchNormalization(momentum=0.5)(x))
    return keras.Model(pixels, x)
