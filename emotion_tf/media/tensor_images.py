"""What `images.py` does, in TensorFlow's own operations, so that a SavedModel needs nothing else."""

import numpy as np
import tensorflow as tf

from emotion_tf.framing import FACE_SIDE, Framing
from emotion_tf.media import tensor_exif
from emotion_tf.media.images import MAX_PIXELS

_JPEG_REDUCTIONS = (1, 2, 4, 8)
_LUMA = (0.299, 0.587, 0.114)


def decode(encoded: tf.Tensor, side: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Upright RGB pixels, perhaps reduced towards a short `side`, and the full (width, height)."""

    def from_jpeg() -> tuple[tf.Tensor, tf.Tensor]:
        shape = tf.io.extract_jpeg_shape(encoded, tf.int64)[:2]
        limit = f"the picture is over the limit of {MAX_PIXELS // 1_000_000} megapixels"
        with tf.control_dependencies([tf.Assert(tf.reduce_prod(shape) <= MAX_PIXELS, [limit])]):
            image = reduced_jpeg(encoded, tf.pad(tf.cast(shape, tf.int32), [[2, 0]]), side)
        return image, tf.cast(shape, tf.int32)

    def from_others() -> tuple[tf.Tensor, tf.Tensor]:
        # A palette's transparency shows only if alpha is asked for, and GIF and BMP refuse to be asked.
        is_png = tf.strings.substr(encoded, 0, 4) == b"\x89PNG"
        image = tf.cond(
            is_png, lambda: tf.io.decode_png(encoded, 4), lambda: tf.io.decode_image(encoded, expand_animations=False)
        )
        return _on_white(image), tf.shape(image)[:2]

    image, shape = tf.cond(tf.io.is_jpeg(encoded), from_jpeg, from_others)
    orientation = tensor_exif.orientation(encoded)
    image = _upright(tf.ensure_shape(image, (None, None, 3)), orientation)
    return tf.ensure_shape(image, (None, None, 3)), tf.where(orientation > 4, shape, shape[::-1])


def reduced_jpeg(encoded: tf.Tensor, window: tf.Tensor, side: int, lenient: bool = False) -> tf.Tensor:
    """Decodes only (top, left, height, width), at the smallest scale that leaves it a short `side`.

    `lenient` takes a file that is cut short, as Pillow may have when it was checked.
    """
    level = tf.reduce_sum(tf.cast(tf.reduce_min(window[2:]) >= side * np.array(_JPEG_REDUCTIONS[1:], "i4"), tf.int32))
    options = {"channels": 3, "dct_method": "INTEGER_ACCURATE", "try_recover_truncated": lenient}
    decoders = [
        lambda ratio=ratio: tf.io.decode_and_crop_jpeg(encoded, window // ratio, ratio=ratio, **options)
        for ratio in _JPEG_REDUCTIONS
    ]
    return tf.switch_case(level, decoders)


def window_of(box: tf.Tensor, height: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
    """What `boxes.cut_out` takes for a box in fractions, as (top, left, height, width)."""
    size = tf.stack([height, width])
    corners = tf.cast(tf.round(tf.reshape(box, (2, 2))[:, ::-1] * tf.cast(size, tf.float32)), tf.int32)
    start = tf.minimum(corners[0], size - 1)
    return tf.concat([start, tf.maximum(corners[1] - start, 1)], axis=0)


def _on_white(image: tf.Tensor) -> tf.Tensor:
    channels = tf.shape(image)[2]
    colour = tf.gather(image, tf.where(channels < 3, 0, [0, 1, 2]), axis=2)

    def blended() -> tf.Tensor:
        alpha = tf.cast(image[..., -1:], tf.float32) / 255
        return tf.cast(tf.cast(colour, tf.float32) * alpha + 255.5 - 255 * alpha, tf.uint8)

    return tf.cond(channels % 2 == 0, blended, lambda: colour)


def _upright(image: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    image = tf.cond(orientation > 4, lambda: tf.transpose(image, (1, 0, 2)), lambda: image)
    for axis, flipped in ((0, (3, 4, 7, 8)), (1, (2, 3, 6, 7))):
        wanted = tf.reduce_any(orientation == np.array(flipped))
        image = tf.cond(wanted, lambda x=image, axis=axis: tf.reverse(x, [axis]), lambda x=image: x)
    return image


def framed(image: tf.Tensor, framing: Framing) -> tf.Tensor:
    """Float pixels, as `Framing.pixels` gives them."""
    if not framing.face:
        return _resized(image, framing.size, framing.crop)
    grey = tf.round(tf.reduce_sum(tf.cast(image, tf.float32) * _LUMA, axis=-1, keepdims=True))
    return tf.tile(_resized(_resized(grey, FACE_SIDE, framing.crop), framing.size, False), (1, 1, 3))


def _resized(image: tf.Tensor, size: int, crop: bool) -> tf.Tensor:
    whole = tf.cast(tf.shape(image)[:2], tf.float32)
    seen = tf.fill([2], tf.reduce_min(whole)) if crop else whole
    scale = size / seen
    resized = tf.raw_ops.ScaleAndTranslate(
        images=image[None],
        size=[size, size],
        scale=scale,
        translation=(seen - whole) / 2 * scale,
        kernel_type="triangle",
    )
    return tf.ensure_shape(tf.round(resized[0]), (size, size, image.shape[2]))
