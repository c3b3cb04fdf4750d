"""Reads emotion from pictures: `emotion_tf.predict("photo.jpg").emotion`."""

import importlib
from typing import TYPE_CHECKING, Any

from emotion_tf.errors import EmotionError, PictureError
from emotion_tf.results import Choice, Interval, Person, Prediction

if TYPE_CHECKING:
    from emotion_tf.api.audit import audit
    from emotion_tf.api.draw import draw
    from emotion_tf.api.evaluate import evaluate
    from emotion_tf.api.export import export
    from emotion_tf.api.frames import to_frame
    from emotion_tf.api.train import train
    from emotion_tf.drawing.report import report
    from emotion_tf.inference.predictor import Predictor, load, predict

__all__ = [
    "Choice",
    "EmotionError",
    "Interval",
    "Person",
    "PictureError",
    "Prediction",
    "Predictor",
    "audit",
    "draw",
    "evaluate",
    "export",
    "load",
    "predict",
    "report",
    "to_frame",
    "train",
]
__version__ = "0.3.0"

# Imported on first use, so that importing the ground floor does not pull in everything above it.
_HOMES = {
    **dict.fromkeys(("Predictor", "load", "predict"), "inference.predictor"),
    **{name: f"api.{name}" for name in ("audit", "draw", "evaluate", "export", "train")},
    "report": "drawing.report",
    "to_frame": "api.frames",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
