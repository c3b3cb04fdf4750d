"""The small layers that Keras lacks."""

import keras
from keras import ops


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


@keras.saving.register_keras_serializable("emotion_tf")
class Dropout(keras.layers.Dropout):
    """Draws its mask for the global batch. Keras's own would repeat one mask on every device."""

    def call(self, inputs: keras.KerasTensor, training: bool = False) -> keras.KerasTensor:
        if not training or keras.config.backend() != "tensorflow":
            return super().call(inputs, training)
        import tensorflow as tf

        replica = tf.distribute.get_replica_context()
        if replica.num_replicas_in_sync == 1:
            return super().call(inputs, training)
        shape = tf.concat([[replica.num_replicas_in_sync], tf.shape(inputs)], axis=0)
        return inputs * super().call(tf.ones(shape, inputs.dtype), training)[replica.replica_id_in_sync_group]


@keras.saving.register_keras_serializable("emotion_tf")
class Residual(keras.layers.Layer):
    """A sum and its ReLU as one layer, which the fast path can do in int8."""

    def call(self, first: keras.KerasTensor, second: keras.KerasTensor) -> keras.KerasTensor:
        return ops.relu(first + second)


class FusedBatchNorm(keras.layers.BatchNormalization):
    """For feature maps, by TensorFlow's single kernel. Keras's many small steps are slow on a CPU."""

    def call(self, inputs: keras.KerasTensor, training: bool | None = None) -> keras.KerasTensor:
        if self.synchronized or keras.config.backend() != "tensorflow":
            return super().call(inputs, training)
        import tensorflow as tf

        learning, moving = bool(training and self.trainable), (self.moving_mean, self.moving_variance)
        given = [ops.convert_to_tensor(x) for x in (self.gamma, self.beta, *(() if learning else moving))]
        outputs, *moments = tf.compat.v1.nn.fused_batch_norm(inputs, *given, epsilon=self.epsilon, is_training=learning)
        for variable, moment in zip(moving, moments, strict=True) if learning else ():
            variable.assign(self.momentum * variable + (1 - self.momentum) * moment)
        return outputs


def batch_norm(name: str | None = None, kind: type = keras.layers.BatchNormalization) -> keras.layers.Layer:
    """With PyTorch's settings, in which the papers' networks were trained."""
    return kind(momentum=0.9, epsilon=1e-5, name=name)


@keras.saving.register_keras_serializable("emotion_tf")
class Attention(keras.layers.Layer):
    """Scaled dot-product attention over projected rows of tokens. As one layer, the fast path can fuse it."""

    def __init__(self, heads: int, **kwargs: object) -> None:
        super().__init__(**kwargs)
        self.heads = heads

    def get_config(self) -> dict[str, object]:
        return super().get_config() | {"heads": self.heads}

    def compute_output_shape(self, query_shape: tuple[int, ...], **_: object) -> tuple[int, ...]:
        return query_shape

    def call(
        self,
        query: keras.KerasTensor,
        key: keras.KerasTensor,
        value: keras.KerasTensor,
        bias: keras.KerasTensor | None = None,
    ) -> keras.KerasTensor:
        width, shape = query.shape[-1] // self.heads, ops.shape(query)
        query, key, value = (
            ops.transpose(ops.reshape(x, (*ops.shape(x)[:2], self.heads, width)), (0, 2, 1, 3))
            for x in (query, key, value)
        )
        scores = ops.matmul(query, ops.transpose(key, (0, 1, 3, 2))) * width**-0.5
        shares = ops.softmax(scores if bias is None else scores + bias)
        return ops.reshape(ops.transpose(ops.matmul(shares, value), (0, 2, 1, 3)), shape)


@keras.saving.register_keras_serializable("emotion_tf")
class Patches(keras.layers.Conv2D):
    """A convolution whose stride is its kernel, done as one plain product."""

    def convolution_op(self, inputs: keras.KerasTensor, kernel: keras.KerasTensor) -> keras.KerasTensor:
        side, (_, height, width, channels) = self.kernel_size[0], inputs.shape
        grid = ops.transpose(ops.reshape(inputs, (-1, side, width // side, side * channels)), (0, 2, 1, 3))
        rows = ops.matmul(ops.reshape(grid, (-1, side * side * channels)), ops.reshape(kernel, (-1, self.filters)))
        return ops.reshape(rows, (-1, height // side, width // side, self.filters))
