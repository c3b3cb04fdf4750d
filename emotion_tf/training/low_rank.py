"""A frozen SigLIP 2 tower with adapters to train, arranged for a quick step on a CPU."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf
from keras import layers, ops

from emotion_tf.backbones import adapters
from emotion_tf.backbones import layers as own_layers
from emotion_tf.vectors import Vectors

# With the bias and its shift, the small products are 16 wide; and the file stays under 5 MB.
RANK = 14


def adapted(tower: keras.Model, precision: str) -> keras.Model:
    """At first it equals `tower`, which is in float32. Only what lies within a block takes `precision`."""
    tower.trainable = False
    tower.get_layer(adapters.POSITIONS).trainable = True

    def call(operation: Any, *inputs: Any, **keywords: Any) -> Any:
        return _stand_in(operation, precision)(*inputs, **keywords)

    return keras.models.clone_model(tower, clone_function=lambda layer: layer, call_function=call)


def learned(network: keras.Model) -> Vectors:
    """What `adapters.fold` takes."""
    found = {adapters.POSITIONS: network.get_layer(adapters.POSITIONS).offset.numpy()}
    for layer in network.layers:
        if isinstance(layer, _AdaptedDense):
            found |= {f"{layer.name}/{part}": getattr(layer, part).numpy() for part in adapters.PARTS}
    return found


def _stand_in(operation: Any, precision: str) -> Callable[..., Any]:
    in_block, kind = operation.name.startswith("block"), type(operation).__name__
    if kind == "Dense" and operation.use_bias:
        dense = _AdaptedDense(operation, dtype=precision if in_block else "float32", name=operation.name)
        # The residual stream has a few huge values, which would swallow the others' low bits.
        return (lambda x: ops.cast(dense(x), "float32")) if operation.name.endswith("_out") else dense
    if kind == "Attention":
        return own_layers.Attention(operation.heads, dtype=precision)
    if kind == "LayerNormalization" and in_block:
        scale, shift = map(tf.constant, operation.get_weights())
        narrow = keras.DTypePolicy(precision).compute_dtype
        return _Step(lambda x: _norm(x, narrow, scale, shift, operation.epsilon))
    if kind == "Gelu":
        return _Step(lambda x: _gelu(x, x.dtype))
    return operation


class _AdaptedDense(layers.Layer):
    """The frozen weights are constants: they are narrowed once, and stay out of checkpoints."""

    def __init__(self, dense: layers.Dense, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._kernel, self._bias = (tf.cast(value, self.compute_dtype) for value in dense.get_weights())
        inputs, outputs = self._kernel.shape
        self.down = self.add_weight((inputs, RANK), "lecun_normal", name="down")
        self.up = self.add_weight((RANK, outputs), "zeros", name="up")
        self.shift = self.add_weight((outputs,), "zeros", name="shift")

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return *input_shape[:-1], self._kernel.shape[1]

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        rows = ops.reshape(inputs, (-1, inputs.shape[-1]))
        # The biases ride in the small product, which spares a pass over every token in each direction.
        few = tf.pad(ops.matmul(rows, self.down), [[0, 0], [0, 2]], constant_values=1)
        change = ops.matmul(few, ops.concatenate([self.up, self.shift[None], self._bias[None]]))
        return ops.reshape(ops.matmul(rows, self._kernel) + change, (-1, *self.compute_output_shape(inputs.shape)[1:]))


class _Step(layers.Layer):
    def __init__(self, function: Callable[[tf.Tensor], tf.Tensor]) -> None:
        super().__init__(autocast=False)
        self._function = function

    def compute_output_spec(self, inputs: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor(inputs.shape, inputs.dtype)

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return self._function(inputs)


def _in_one_pass(function: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
    """Has XLA fuse a function of `x` and constants, in float32, and its gradient too, for which only `x` is kept."""

    def widened(x: tf.Tensor, dtype: str, *constants: Any) -> tf.Tensor:
        return tf.cast(function(tf.cast(x, tf.float32), *constants), dtype)

    def gradient(upstream: tf.Tensor, x: tf.Tensor, *rest: Any) -> tf.Tensor:
        with tf.GradientTape() as tape:
            tape.watch(x)
            outputs = widened(x, *rest)
        return tape.gradient(outputs, x, upstream)

    forward, backward = (tf.function(each, jit_compile=True, autograph=False) for each in (widened, gradient))

    def fused(x: tf.Tensor, *rest: Any) -> tf.Tensor:
        return tf.custom_gradient(lambda x: (forward(x, *rest), lambda upstream: backward(upstream, x, *rest)))(x)

    return fused


@_in_one_pass
def _norm(x: tf.Tensor, scale: tf.Tensor, shift: tf.Tensor, epsilon: float) -> tf.Tensor:
    return ops.layer_normalization(x, scale, shift, epsilon=epsilon)


@_in_one_pass
def _gelu(x: tf.Tensor) -> tf.Tensor:
    return ops.gelu(x, approximate=True)
