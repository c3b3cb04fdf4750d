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
            heat[name] = _weigh(tf.cast(feature_map[0], tf.float32), tf.cast(gradient[0], tf.float32))
        return heat


def _weigh(feature_map: tf.Tensor, gradient: tf.Tensor) -> tf.Tensor:
    if feature_map.shape.rank == 3:
        return tf.nn.relu(tf.reduce_sum(feature_map * tf.reduce_mean(gradient, axis=(0, 1)), axis=-1))
    # A transformer's tokens all hold something of the whole picture, and a few hold little else. Taking
    # off their mean, and averaging each with its neighbours, leaves what is particular to a place.
    side = math.isqrt(feature_map.shape[0])
    evidence = tf.linalg.matvec(feature_map - tf.reduce_mean(feature_map, axis=0), tf.reduce_mean(gradient, axis=0))
    return tf.nn.relu(tf.nn.avg_pool2d(tf.reshape(evidence, (1, side, side, 1)), 3, 1, "SAME"))[0, ..., 0]
