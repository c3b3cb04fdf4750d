"""Layers that hold one learned tensor, which Keras lacks."""

import keras


@keras.saving.register_keras_serializable("emotion_tf")
class Shift(keras.layers.Layer):
    """Adds a learned tensor of one example's shape."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.offset = self.add_weight(shape=input_shape[1:], initializer="zeros", name="offset")

    def call(self, inputs: keras.KerasTensor) -> keras.KerasTensor:
        return inputs + self.offset


@keras.saving.register_keras_serializable("emotion_tf")
class Gain(keras.layers.Layer):
    """Multiplies by a learned scalar."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.gain = self.add_weight(shape=(), initializer="ones", name="gain")

    def call(self, inputs: keras.KerasTensor) -> keras.KerasTensor:
        return inputs * self.gain
