"""The training objective: each label's loss where there is a label, and what holds the weights back."""

import dataclasses
from collections.abc import Mapping, Sequence

import keras
import numpy as np
import tensorflow as tf

from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import output_name

Tensors = Mapping[str, tf.Tensor]

# Among labels, each row's weight. No column has this name, since theirs are in lower case.
WEIGHT = "Weight"
# MBN's c, in a class's weight 1 / ln(c + p).
_CLASS_WEIGHT_OFFSET = 1.2
_NEVER = -1e9


@dataclasses.dataclass(frozen=True)
class Criteria:
    """Departures from cross-entropy and squared error: MBN's equations 1 and 2.

    With `class_weights`, categories have a Euclidean loss. Its p is a class's "frequency", from `frequencies`
    by target name, or its "batch_count"; or all are "equal". A number's error under `margin` costs nothing.
    """

    class_weights: str | None = None
    frequencies: Mapping[str, np.ndarray] = dataclasses.field(default_factory=dict)
    margin: float = 0.0


LIKELIHOOD = Criteria()


def label_losses(
    target: Target, labels: tf.Tensor, outputs: tf.Tensor, criteria: Criteria = LIKELIHOOD
) -> tuple[tf.Tensor, tf.Tensor]:
    """Each example's loss, and 1 where it has a label. A missing label gives no loss and no gradient."""
    known = ~tf.math.is_nan(labels)
    labels, outputs = tf.where(known, labels, 0.0), tf.cast(outputs, tf.float32)
    if target.kind is Kind.CLASS and labels.shape[1] > 1:
        losses = -labels * _log_chances(target, outputs, known)
    elif target.kind is Kind.CLASS:
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(tf.cast(labels[:, 0], tf.int32), outputs)[:, None]
    elif target.kind is Kind.NUMBER:
        losses = tf.square(outputs - labels) * tf.cast(tf.abs(outputs - labels) >= criteria.margin, tf.float32)
    elif criteria.class_weights == "equal":
        losses = tf.square(outputs - labels)
    elif criteria.class_weights:
        if criteria.class_weights == "frequency":
            common = tf.constant(criteria.frequencies[target.name], tf.float32)
        else:
            common = tf.distribute.get_replica_context().all_reduce("SUM", tf.reduce_sum(labels, axis=0))
        losses = tf.square(outputs - labels) / tf.math.log(_CLASS_WEIGHT_OFFSET + common)
    else:
        losses = tf.nn.sigmoid_cross_entropy_with_logits(labels, outputs)
    return tf.reduce_sum(tf.where(known, losses, 0.0), axis=1), tf.cast(tf.reduce_any(known, axis=1), tf.float32)


def _log_chances(target: Target, logits: tf.Tensor, offered: tf.Tensor) -> tf.Tensor:
    """Each answer's, among those that were offered. A group's chance is the sum of its classes'."""
    groups = target.membership()[len(target.classes) :]
    summed = [tf.reduce_logsumexp(tf.gather(logits, np.flatnonzero(group), axis=1), 1, True) for group in groups]
    return tf.nn.log_softmax(tf.where(offered, tf.concat([logits, *summed], axis=1), _NEVER))


class Objective:
    """The weighted sum of the targets' losses, A4Net's equation 11. Labels and outputs are keyed by `output_name`.

    A target without a fixed weight learns a log-variance s, and costs exp(-s) * loss + s (Kendall,
    Gal and Cipolla, 2018). Weights learned directly, as the paper prints them, would sink below zero.
    """

    def __init__(
        self, targets: Sequence[Target], fixed_weights: Mapping[str, float], criteria: Criteria = LIKELIHOOD
    ) -> None:
        self.outputs = {output_name(index): target for index, target in enumerate(targets)}
        self._fixed_weights, self._criteria = fixed_weights, criteria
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

    def __call__(self, labels: Tensors, outputs: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
        """The loss summed over the examples, and for each output a row of its summed loss and count of labels."""
        total, tallies, weights = tf.zeros(()), [], self.weights()
        for name, target in self.outputs.items():
            by_row = label_losses(target, labels[name], outputs[name], self._criteria)
            loss, count = (tf.reduce_sum(each * labels[WEIGHT]) for each in by_row)
            total += weights[target.name] * loss + count * self._log_variances.get(target.name, 0.0)
            tallies.append([loss, count])
        return total, tf.stack(tallies)

    def penalty(self) -> tf.Tensor:
        """The anchors' cost for one example."""
        costs = (strength * tf.nn.l2_loss(variable - start) for variable, start, strength in self._anchors)
        return sum(costs, tf.zeros(()))
