"""Names a head's outputs as the fields of a prediction."""

from typing import Any

import numpy as np

from emotion_tf import labels
from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import Manifest
from emotion_tf.results import Choice
from emotion_tf.vectors import Vectors

_DIGITS = 6


def fields(manifest: Manifest, outputs: Vectors) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for target in manifest.targets:
        name, values = target.name, outputs[target.name]
        if target in manifest.attributes:
            found.setdefault("attributes", {})[name] = _attribute(target, values)
        elif target.kind is Kind.NUMBER:
            (found if name in labels.DIMENSIONS else found.setdefault("numbers", {}))[name] = _round(values[0])
        elif name == manifest.main and target.kind is Kind.CLASS:
            found |= main_class(target, values)
        elif name == manifest.main:
            passed = [index for index in np.argsort(-values) if values[index] >= manifest.thresholds[name][index]]
            found |= {"emotions": [target.classes[index] for index in passed], "scores": _scores(target, values)}
        elif target.kind is Kind.CLASS:
            found.setdefault("choices", {})[name] = Choice(target.classes[values.argmax()], _scores(target, values))
        else:
            found.setdefault("tags", {})[name] = _scores(target, values)
    if manifest.neutral:
        found["neutral"] = manifest.neutral.holds(found["valence"], found["arousal"])
    return found


def main_class(target: Target, probabilities: np.ndarray) -> dict[str, Any]:
    return {"emotion": target.classes[probabilities.argmax()], "scores": _scores(target, probabilities)}


def _attribute(target: Target, values: np.ndarray) -> float | str | None:
    if target.kind is Kind.NUMBER:
        return _round(values[0])
    name = target.classes[values.argmax()]
    return None if name == labels.UNKNOWN else name


def _scores(target: Target, probabilities: np.ndarray) -> dict[str, float]:
    return dict(zip(target.classes, map(_round, probabilities), strict=True))


def _round(value: float) -> float:
    return float(f"{value:.{_DIGITS}g}")
