"""Runs a saved model's head on pooled features, without TensorFlow."""

from emotion_tf import manifest
from emotion_tf.engines.runtime import Session
from emotion_tf.models import stored
from emotion_tf.vectors import Vectors


class HeadRunner:
    def __init__(self, model: stored.ModelFolder) -> None:
        weights = model.tensors(stored.HEAD_WEIGHTS)
        self._session = Session(model.read(stored.HEAD_GRAPH), weights=weights)
        self._targets = model.manifest.targets

    def __call__(self, features: Vectors) -> Vectors:
        """One picture's probabilities or number for each target."""
        outputs = self._session(features)
        return {
            target.name: target.activate(outputs[manifest.output_name(index)])
            for index, target in enumerate(self._targets)
        }
