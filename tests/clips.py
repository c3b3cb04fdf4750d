"""A short video of the flower photo."""

from emotion_tf.media import video
from tests import pictures


def write(path, seconds):
    with video.writing(path) as add:
        for index in range(2 * seconds):
            add(pictures.crop("flower.jpg", index), index / 2)
    return path
