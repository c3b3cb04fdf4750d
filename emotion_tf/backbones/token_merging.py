"""Halves a transformer's tokens by merging those that are alike, each picture by itself."""

import keras
from keras import layers, ops

# How much being wanted counts beside being unlike the others. Without it, the error is nearly four times as large.
_IMPORTANCE_POWER = 0.25
_SHARPNESS = 1e4


class Groups:
    """Each group forms around a token that is unlike every more important one, and takes the tokens nearest to it."""

    def __init__(self, tokens: keras.KerasTensor, importance: keras.KerasTensor) -> None:
        _, count, width = tokens.shape
        unit = layers.LayerNormalization(epsilon=1e-6, center=False, scale=False, name="merging_norm")(tokens)
        likeness = ops.matmul(unit, ops.transpose(unit, (0, 2, 1))) * (1 / width)
        outranked = ops.greater(ops.reshape(importance, (-1, 1, count)), ops.reshape(importance, (-1, count, 1)))
        distinct = 1.0 - ops.max(ops.where(outranked, likeness, -1.0), axis=2)
        _, centres = ops.top_k(distinct * ops.power(importance, _IMPORTANCE_POWER), count // 2)
        members = ops.softmax(ops.matmul(ops.one_hot(centres, count), likeness) * _SHARPNESS, axis=1)
        sizes = ops.sum(members, axis=2, keepdims=True)
        self._homes = ops.transpose(members, (0, 2, 1))
        self.means = ops.matmul(ops.divide(members, sizes), tokens)
        # A group draws as much attention as its members did.
        self.attention_bias = ops.tile(ops.reshape(ops.log(sizes), (-1, 1, 1, count // 2)), (1, 1, count // 2, 1))

    def spread(self, rows: keras.KerasTensor) -> keras.KerasTensor:
        """Each token's group's row, back in the token's place."""
        return ops.matmul(self._homes, rows)
