"""Grad-CAM (Selvaraju et al., 2017): which part of a picture decides a class."""

import math
from collections.abc import Mapping

import keras
import numpy as np
import tensorflow as tf

from emotion_tf import labels
from emotion_tf.backbones import taps
from emotion_tf.manifest import Manifest, output_name

WORDS = "words"


class GradCam:
    """`directions`, if given, add an output named WORDS: free labels' logits from the unit embedding."""

    def __init__(
        self, trunk: keras.Model, head: keras.Model, manifest: Manifest, directions: np.ndarray | None = None
    ) -> None:
        self._trunk, self._head, self._directions = trunk, head, directions
        self._outputs = {target.name: output_name(index) for index, target in enumerate(manifest.targets)}
        self._traced = tf.function(self._heat, autograph=False)

    def __call__(self, pixels: np.ndarray, weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """For each named output, a grid from 0 to 1 that explains its logits summed with these weights."""
        found = self._traced(tf.constant(pixels[None], tf.float32), tf.nest.map_structure(tf.constant, dict(weights)))
        return {name: grid.numpy() / max(grid.numpy().max(), 1e-20) for name, grid in found.items()}

    def _heat(self, pixels: tf.Tensor, weights: Mapping[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(pixels)
            features = self._trunk({"pixels": pixels}, training=False)
            outputs = self._head({name: features[name] for name in self._head.input}, training=False)
            logits = {name: outputs[output] for name, output in self._outputs.items()}
            if self._directions is not None:
                logits[WORDS] = tf.math.l2_normalize(features["pooled"], -1) @ self._directions.T
            scores = {name: tf.reduce_sum(logits[name] * weight) for name, weight in weights.items()}
        heat = {}
        for name, score in scores.items():
            # A branch with a stage of its own is explained there.
            own_map = name in labels.LATE_ATTRIBUTES and taps.map_name(name) in features
            feature_map = features[taps.map_name(name if own_map else "pooled")]
            gradient = tape.gradient(score, feature_map, unconnected_gradients="zero")
            heat[name] = _weigh(*(_as_grid(tf.cast(tensor[0], tf.float32)) for tensor in (feature_map, gradient)))
        return heat


def _as_grid(feature_map: tf.Tensor) -> tf.Tensor:
    if feature_map.shape.rank == 3:
        return feature_map
    side = math.isqrt(feature_map.shape[0])  # A transformer's tokens, row by row.
    return tf.reshape(feature_map, (side, side, -1))


def _weigh(feature_map: tf.Tensor, gradient: tf.Tensor) -> tf.Tensor:
    return tf.nn.relu(tf.reduce_sum(feature_map * tf.reduce_mean(gradient, axis=(0, 1)), axis=-1))
