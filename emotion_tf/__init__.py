"""Reads emotion from pictures: `emotion_tf.predict("photo.jpg").emotion`."""

from typing import TYPE_CHECKING, Any

from emotion_tf.errors import EmotionError, PictureError
from emotion_tf.results import Choice, Person, Prediction

if TYPE_CHECKING:
    from emotion_tf.inference.predictor import Predictor, load, predict

__all__ = ["Choice", "EmotionError", "Person", "PictureError", "Prediction", "Predictor", "load", "predict"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    # On first use, so that importing the ground floor does not pull in everything above it.
    if name in __all__:
        from emotion_tf.inference import predictor

        return getattr(predictor, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
