"""Grad-CAM (Selvaraju et al., 2017): which part of a picture decides a class.

It has two halves. `Pulls` finds how an answer depends on the pooled vectors, and `Mapper` carries that back to the map
that one of them was pooled from.
"""

import math
from collections.abc import Mapping, Sequence

import keras
import numpy as np
import tensorflow as tf

from emotion_tf.backbones import taps
from emotion_tf.backbones.spec import Network
from emotion_tf.manifest import Manifest, output_name
from emotion_tf.vectors import Vectors

WORDS = "words"


class Pulls:
    """`directions`, if given, add an output named WORDS: free labels' logits from the unit embedding."""

    def __init__(self, head: keras.Model, manifest: Manifest, directions: np.ndarray | None = None) -> None:
        self._head, self._directions = head, directions
        self._outputs = {target.name: output_name(index) for index, target in enumerate(manifest.targets)}
        self._traced = tf.function(self._gradients, autograph=False)

    def __call__(self, features: Vectors, weights: Vectors) -> dict[str, Vectors]:
        """For each named output, the gradient of its logits, summed with these weights, by the head's inputs."""
        inputs = {name: features[name][None] for name in self._head.input}
        found = self._traced(*tf.nest.map_structure(tf.constant, (inputs, weights)))
        return tf.nest.map_structure(np.asarray, found)

    def _gradients(self, inputs: Mapping[str, tf.Tensor], weights: Mapping[str, tf.Tensor]) -> dict[str, object]:
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(inputs)
            outputs = self._head(inputs, training=False)
            logits = {name: outputs[output] for name, output in self._outputs.items()}
            if self._directions is not None:
                logits[WORDS] = tf.math.l2_normalize(inputs["pooled"], -1) @ self._directions.T
            scores = {name: tf.reduce_sum(logits[name] * weight) for name, weight in weights.items()}
        return {name: tape.gradient(score, inputs, unconnected_gradients="zero") for name, score in scores.items()}


class Mapper:
    """Where the fast path has given the final map already, only the pooling after it is run again."""

    def __init__(self, trunk: Network) -> None:
        self._trunk, self._model = trunk, None
        self._from_map, self._from_pixels = (tf.function(f, autograph=False) for f in (self._after_map, self._whole))

    def __call__(
        self, pixels: np.ndarray, features: Vectors, pulls: Sequence[tuple[str, np.ndarray]]
    ) -> list[np.ndarray]:
        """A grid from 0 to 1 for each pull: the name of a vector, and an answer's gradient by it."""
        names, gradients = tuple(name for name, _ in pulls), [tf.constant(gradient) for _, gradient in pulls]
        if self._trunk.pooling and (feature_map := features.get(taps.map_name("pooled"))) is not None:
            self._model = self._model or self._trunk.pooling()
            grids = self._from_map(tf.constant(feature_map[None]), gradients)
        else:
            self._model = self._model or self._trunk.build()
            grids = self._from_pixels(tf.constant(pixels[None], tf.float32), names, gradients)
        return [grid.numpy() / max(grid.numpy().max(), 1e-20) for grid in grids]

    def _after_map(self, feature_map: tf.Tensor, pulls: Sequence[tf.Tensor]) -> list[tf.Tensor]:
        assert self._model
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(feature_map)
            pooled = self._model(feature_map)
        return [_weigh(feature_map[0], tape.gradient(pooled, feature_map, pull)[0]) for pull in pulls]

    def _whole(self, pixels: tf.Tensor, names: Sequence[str], pulls: Sequence[tf.Tensor]) -> list[tf.Tensor]:
        assert self._model
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(pixels)
            found = self._model(taps.at_least_two(self._model, {"pixels": pixels}), training=False)
            vectors = {name: found[name][:1] for name in names}
        maps = [found[taps.map_name(name)] for name in names]
        return [
            _weigh(feature_map[0], tape.gradient(vectors[name], feature_map, pull)[0])
            for name, feature_map, pull in zip(names, maps, pulls, strict=True)
        ]


def _weigh(feature_map: tf.Tensor, gradient: tf.Tensor) -> tf.Tensor:
    if feature_map.shape.rank == 3:
        return tf.nn.relu(tf.reduce_sum(feature_map * tf.reduce_mean(gradient, axis=(0, 1)), axis=-1))
    # A transformer's tokens all hold something of the whole picture, and a few hold little else. Taking
    # off their mean, and averaging each with its neighbours, leaves what is particular to a place.
    side = math.isqrt(feature_map.shape[0])
    evidence = tf.linalg.matvec(feature_map - tf.reduce_mean(feature_map, axis=0), tf.reduce_mean(gradient, axis=0))
    return tf.nn.relu(tf.nn.avg_pool2d(tf.reshape(evidence, (1, side, side, 1)), 3, 1, "SAME"))[0, ..., 0]
