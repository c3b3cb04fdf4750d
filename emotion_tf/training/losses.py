"""The training objective: each label's loss where there is a label, and what holds the weights back."""

from collections.abc import Mapping, Sequence

import keras
import tensorflow as tf

from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import output_name

Tensors = Mapping[str, tf.Tensor]


def label_losses(target: Target, labels: tf.Tensor, outputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each example's loss, and 1 where it has a label. A missing label gives no loss and no gradient."""
    known = ~tf.math.is_nan(labels)
    labels, outputs = tf.where(known, labels, 0.0), tf.cast(outputs, tf.float32)
    if target.kind is Kind.CLASS:
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(tf.cast(labels[:, 0], tf.int32), outputs)[:, None]
    elif target.kind is Kind.MULTILABEL:
        losses = tf.nn.sigmoid_cross_entropy_with_logits(labels, outputs)
    else:
        losses = tf.square(outputs - labels)
    return tf.reduce_sum(tf.where(known, losses, 0.0), axis=1), tf.cast(tf.reduce_any(known, axis=1), tf.float32)


class Objective:
    """A4Net's equation 11. Labels and outputs are keyed by `output_name`.

    A target without a fixed weight learns a log-variance s, and costs exp(-s) * loss + s (Kendall,
    Gal and Cipolla, 2018). Weights learned directly, as the paper prints them, would sink below zero.
    """

    def __init__(self, targets: Sequence[Target], fixed_weights: Mapping[str, float]) -> None:
        self._targets = targets
        self._fixed_weights = fixed_weights
        self._log_variances = {
            target.name: keras.Variable(0.0, name=f"log_variance{index}")
            for index, target in enumerate(targets)
            if target.name not in fixed_weights
        }
        self._anchors: list[tuple[keras.Variable, tf.Tensor, float]] = []

    @property
    def variables(self) -> list[keras.Variable]:
        return list(self._log_variances.values())

    def anchor(self, variable: keras.Variable, strength: float, to_zero: bool = False) -> None:
        """Decays a variable towards the value that it has now, or towards zero."""
        self._anchors.append((variable, tf.constant(0.0 if to_zero else variable.numpy()), strength))

    def weights(self) -> dict[str, tf.Tensor | float]:
        return {**self._fixed_weights, **{name: tf.exp(-s.value) for name, s in self._log_variances.items()}}

    def report(self) -> dict[str, float]:
        return {name: float(weight) for name, weight in self.weights().items()}

    def __call__(self, labels: Tensors, outputs: Tensors) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        """The loss summed over the examples, and each target's summed loss and count of labels."""
        total, tallies, weights = tf.zeros(()), {}, self.weights()
        for index, target in enumerate(self._targets):
            name = output_name(index)
            loss, count = map(tf.reduce_sum, label_losses(target, labels[name], outputs[name]))
            total += weights[target.name] * loss + count * self._log_variances.get(target.name, 0.0)
            tallies[name] = tf.stack([loss, count])
        return total, tallies

    def penalty(self) -> tf.Tensor:
        """The anchors' cost for one example."""
        costs = (strength * tf.nn.l2_loss(variable - start) for variable, start, strength in self._anchors)
        return sum(costs, tf.zeros(()))
