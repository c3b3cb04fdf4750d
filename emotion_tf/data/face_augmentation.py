"""Face crops for training, made as small, dark, grey, turned and hidden as the faces in real photos."""

import math
from collections.abc import Sequence

import tensorflow as tf

from emotion_tf.data import augmentation, feeding
from emotion_tf.data.rows import Rows
from emotion_tf.vectors import Vectors

_SHRUNK_SHARE, _SHRUNK_SIDES = 0.2, (16, 48)
_MAX_TURN, _MAX_LOG_ZOOM, _MAX_LOG_STRETCH, _MAX_SHIFT = math.radians(12), 0.14, 0.06, 0.05
_GREY_SHARE, _SATURATIONS, _CONTRASTS, _LOG_GAINS = 0.15, (0.6, 1.4), (0.7, 1.25), (-0.6, 0.3)
_HIDDEN_SHARE, _HIDDEN_SIDES = 0.3, (0.15, 0.5)


def batches(parts: Sequence[Rows], labels: Vectors, size: int, seed: int, feed: feeding.Feed) -> tf.data.Dataset:
    """Endless batches of ({"pixels"}, labels)."""
    return augmentation.varied_batches(parts, labels, lambda encoded, draw: augment(encoded, draw, size), seed, feed)


def augment(encoded: tf.Tensor, seed: tf.Tensor, size: int) -> tf.Tensor:
    """A record's JPEG or PNG as uint8 pixels. The seed decides the outcome."""
    draws = tf.split(tf.random.stateless_uniform([20], seed), [2, 6, 4, 8])
    pixels = tf.cast(tf.io.decode_image(encoded, 3, expand_animations=False), tf.float32)
    pixels = _hidden(_relit(_moved(_shrunk(pixels, size, draws[0]), size, draws[1]), draws[2]), size, draws[3])
    return tf.saturate_cast(pixels + 0.5, tf.uint8)


def _between(limits: tuple[float, float], draw: tf.Tensor) -> tf.Tensor:
    return limits[0] + (limits[1] - limits[0]) * draw


def _shrunk(pixels: tf.Tensor, size: int, draws: tf.Tensor) -> tf.Tensor:
    """At most `size` a side, so that `_moved` may sample it plainly."""
    side = tf.where(draws[0] < _SHRUNK_SHARE, tf.cast(_between(_SHRUNK_SIDES, draws[1]), tf.int32), size)
    too_large = tf.reduce_max(tf.shape(pixels)[:2]) > side
    return tf.cond(too_large, lambda: tf.image.resize(pixels, (side, side), antialias=True), lambda: pixels)


def _moved(pixels: tf.Tensor, size: int, draws: tf.Tensor) -> tf.Tensor:
    """Mirrored, turned, zoomed, stretched and shifted, in one resampling."""
    mirror, turn, zoom, stretch, *shift = tf.unstack(2 * draws - 1)
    cos, sin = tf.cos(_MAX_TURN * turn), tf.sin(_MAX_TURN * turn)
    across = tf.where(mirror < 0, -1.0, 1.0) * tf.exp(_MAX_LOG_STRETCH * stretch)
    sides = tf.cast(tf.shape(pixels)[1::-1], tf.float32)[:, None]
    matrix = tf.stack([[across * cos, -sin], [across * sin, cos]]) * tf.exp(_MAX_LOG_ZOOM * zoom) * sides / size
    centre = (sides - 1) / 2 + _MAX_SHIFT * tf.stack(shift)[:, None] * sides
    offset = centre - tf.reduce_sum(matrix, axis=1, keepdims=True) * (size - 1) / 2
    moved = tf.raw_ops.ImageProjectiveTransformV3(
        images=pixels[None],
        transforms=tf.pad(tf.reshape(tf.concat([matrix, offset], axis=1), (1, 6)), [(0, 0), (0, 2)]),
        output_shape=(size, size),
        fill_value=0.0,
        interpolation="BILINEAR",
        fill_mode="NEAREST",
    )
    return tf.reshape(moved, (size, size, 3))


def _relit(pixels: tf.Tensor, draws: tf.Tensor) -> tf.Tensor:
    saturation = tf.where(draws[0] < _GREY_SHARE, 0.0, _between(_SATURATIONS, draws[1]))
    contrast, gain = _between(_CONTRASTS, draws[2]), tf.exp(_between(_LOG_GAINS, draws[3]))
    mixing = saturation * tf.eye(3) + (1 - saturation) * tf.constant([[0.299], [0.587], [0.114]])
    return tf.tensordot(pixels, mixing * contrast * gain, 1) + tf.reduce_mean(pixels) * (1 - contrast) * gain


def _hidden(pixels: tf.Tensor, size: int, draws: tf.Tensor) -> tf.Tensor:
    """Partly behind a patch of one colour, as behind a hand or a cup."""

    def covered() -> tf.Tensor:
        distances = tf.abs(tf.linspace(0.0, 1.0, size) - draws[1:3, None])
        rows, columns = tf.unstack(distances < _between(_HIDDEN_SIDES, draws[3:5, None]) / 2)
        return tf.where((rows[:, None] & columns)[..., None], 255 * draws[5:], pixels)

    return tf.cond(draws[0] < _HIDDEN_SHARE, covered, lambda: pixels)
