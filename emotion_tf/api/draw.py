"""`emotion_tf.draw`."""

import os

from PIL import Image

from emotion_tf.drawing import artist
from emotion_tf.errors import EmotionError, PictureError
from emotion_tf.media import files, images
from emotion_tf.results import Prediction


def draw(picture: images.PictureInput, prediction: Prediction) -> Image.Image:
    """The picture with its answer and its people, as `--draw` writes it. Of a video, it takes the frame scored."""
    if not isinstance(prediction, Prediction):
        raise EmotionError(f"expected one Prediction to draw; got {type(prediction).__name__}")
    if isinstance(picture, str | os.PathLike) and files.is_video(os.fspath(picture)):
        return artist.draw(_frame(os.fspath(picture), prediction.timestamp or 0), prediction)
    return artist.draw(images.decode(picture, images.DETAIL_SIDE).image, prediction)


def _frame(path: str, seconds: float) -> Image.Image:
    from emotion_tf.media import video

    for _, frame in video.frames_at(path, [seconds]):
        return frame.image
    raise PictureError(f"{path} has no frame at {seconds:g} seconds")
