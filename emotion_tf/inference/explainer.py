"""Heat maps for a predictor's own answers."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from PIL import Image

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.inference.gradcam import WORDS, GradCam
from emotion_tf.inference.predictor import Predictor
from emotion_tf.labels import Kind, Target
from emotion_tf.models import saved
from emotion_tf.results import Prediction


@dataclasses.dataclass(frozen=True)
class Heat:
    """`grid` runs from 0 to 1, over the part of the picture that the network sees."""

    caption: str
    grid: np.ndarray


class Explainer:
    """Explains the model's first target, or the free `words`, and its scene and expression."""

    def __init__(self, predictor: Predictor, words: Sequence[str] | None = None) -> None:
        manifest = predictor.manifest
        self._framing, self._first = manifest.framing, manifest.targets[0]
        self._branches = [
            t for t in manifest.targets if t.name in manifest.branches and t.name in labels.LATE_ATTRIBUTES
        ]
        directions = None
        if words:
            free, directions = predictor.free_target(words)
            self._first = dataclasses.replace(free, name=WORDS)
        trunk = saved.trunk(predictor.model).build()
        self._gradcam = GradCam(trunk, saved.head(predictor.model, trunk), manifest, directions)

    def __call__(self, image: Image.Image, prediction: Prediction) -> list[Heat]:
        if prediction.error:
            raise EmotionError(f"there is no answer to explain: {prediction.error}")
        scores, attributes = prediction.scores or {}, prediction.attributes or {}
        answers = {self._first: max(scores, key=scores.__getitem__, default="higher")}
        answers |= {target: str(attributes[target.name] or labels.UNKNOWN) for target in self._branches}
        weights = {target.name: _contrast(target, answer) for target, answer in answers.items()}
        grids = self._gradcam(self._framing.pixels(image), weights)
        return [Heat(f"{target.name}: {answer}", grids[target.name]) for target, answer in answers.items()]


def _contrast(target: Target, answer: str) -> np.ndarray:
    """Weights on the logits. Softmax ignores what all classes share, so the mean logit is taken off."""
    if target.kind is Kind.NUMBER:
        return np.ones(1, np.float32)
    chosen = np.array([name == answer for name in target.classes], np.float32)
    return chosen - chosen.mean() if target.kind is Kind.CLASS else chosen
