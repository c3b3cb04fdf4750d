"""Pixels for training, as tf.data pipelines: A4Net's random crops, and MBN's context, body and face."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import tensorflow as tf

from emotion_tf.data import feeding
from emotion_tf.data.rows import Rows
from emotion_tf.framing import FACE_SIDE, Framing
from emotion_tf.manifest import BODY, FACE
from emotion_tf.media import tensor_images
from emotion_tf.vectors import Vectors

# As torchvision's RandomResizedCrop, which EmoSet's authors train with.
_ASPECTS, _ATTEMPTS = (3 / 4, 4 / 3), 10
_IMAGE = {"image": tf.io.FixedLenFeature((), tf.string)}
_PEOPLE = {
    "people/box": tf.io.FixedLenSequenceFeature((4,), tf.float32, allow_missing=True),
    "people/face": tf.io.FixedLenSequenceFeature((), tf.string, allow_missing=True),
    "people/portrait": tf.io.FixedLenSequenceFeature((), tf.string, allow_missing=True),
}
# From a picture's height and width to the (top, left, height, width) to cut out.
Window = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


def crop_box(height: tf.Tensor, width: tf.Tensor, min_area: float, draws: tf.Tensor) -> tf.Tensor:
    """(top, left, height, width) of the first attempt that fits, else of the whole picture."""
    whole = tf.cast(tf.stack([height, width]), tf.float32)
    area = whole[0] * whole[1] * (min_area + (1 - min_area) * draws[:_ATTEMPTS])
    aspect = tf.exp(math.log(_ASPECTS[0]) + math.log(_ASPECTS[1] / _ASPECTS[0]) * draws[_ATTEMPTS : 2 * _ATTEMPTS])
    sizes = tf.maximum(tf.round(tf.sqrt(tf.stack([area / aspect, area * aspect], axis=1))), 1)
    sizes = tf.concat([sizes, whole[None]], axis=0)
    size = sizes[tf.argmax(tf.reduce_all(sizes <= whole, axis=1))]
    corner = tf.minimum(tf.floor((whole - size + 1) * draws[-3:-1]), whole - size)
    return tf.cast(tf.concat([corner, size], axis=0), tf.int32)


def cut(encoded: tf.Tensor, window: Window, size: int) -> tf.Tensor:
    """Part of a record's JPEG or PNG, as float pixels of shape (size, size, 3)."""

    def from_jpeg() -> tf.Tensor:
        shape = tf.io.extract_jpeg_shape(encoded)
        box = window(shape[0], shape[1])
        # What is left to shrink is under half, which plain bilinear sampling covers.
        return tf.image.resize(tensor_images.reduced_jpeg(encoded, box, size, lenient=True), (size, size))

    def from_png() -> tf.Tensor:
        image = tf.io.decode_png(encoded, channels=3)
        box = window(tf.shape(image)[0], tf.shape(image)[1])
        return tf.image.resize(image[box[0] : box[0] + box[2], box[1] : box[1] + box[3]], (size, size), antialias=True)

    return tf.cond(tf.io.is_jpeg(encoded), from_jpeg, from_png)


def augment(encoded: tf.Tensor, seed: tf.Tensor, framing: Framing, min_area: float) -> tf.Tensor:
    """A random resized crop and a flip, as uint8 pixels. The seed decides the outcome."""
    draws = tf.random.stateless_uniform([2 * _ATTEMPTS + 3], seed)
    pixels = cut(
        encoded,
        lambda height, width: crop_box(height, width, min_area, draws),
        FACE_SIDE if framing.face else framing.size,
    )
    return _finished(_as_face(tf.image.rgb_to_grayscale(pixels), framing) if framing.face else pixels, draws[-1] < 0.5)


def _as_face(grey: tf.Tensor, framing: Framing) -> tf.Tensor:
    return tf.tile(tf.image.resize(grey, (framing.size, framing.size)), (1, 1, 3))


def _portrait(portraits: tf.Tensor, place: tf.Tensor, otherwise: tf.Tensor) -> tf.Tensor:
    """Records before format 3 have none at all."""
    encoded = tf.strings.reduce_join(portraits[place : place + 1])
    return tf.cond(
        encoded == b"", lambda: otherwise, lambda: tf.image.resize(tf.io.decode_jpeg(encoded, 3), otherwise.shape[:2])
    )


def _finished(pixels: tf.Tensor, flip: tf.Tensor) -> tf.Tensor:
    pixels = tf.cast(pixels + 0.5, tf.uint8)
    return tf.cond(flip, lambda: tf.reverse(pixels, [1]), lambda: pixels)


def picture_batches(
    parts: Sequence[Rows], labels: Vectors, framing: Framing, min_area: float, seed: int, feed: feeding.Feed
) -> tf.data.Dataset:
    """Endless batches of ({"pixels"}, labels). `labels` have a row for each kept row of `parts`, in order."""
    return varied_batches(parts, labels, lambda encoded, draw: augment(encoded, draw, framing, min_area), seed, feed)


def varied_batches(
    parts: Sequence[Rows],
    labels: Vectors,
    vary: Callable[[tf.Tensor, tf.Tensor], tf.Tensor],
    seed: int,
    feed: feeding.Feed,
) -> tf.data.Dataset:
    """`vary` makes pixels from an encoded picture and a seed."""

    def pixels(record: tf.Tensor, _: tf.Tensor, __: tf.Tensor, draw: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"pixels": vary(tf.io.parse_single_example(record, _IMAGE)["image"], draw)}

    return _batches(parts, pixels, {}, labels, seed, feed)


def person_batches(
    parts: Sequence[Rows],
    features: Vectors,
    labels: Vectors,
    views: Mapping[str, Framing],
    spare_faces: Sequence[bytes],
    seed: int,
    feed: feeding.Feed,
) -> tf.data.Dataset:
    """The pixels of `views`, flipped together at random, beside the `features` of the frozen ones.

    A person with no visible face gets one of `spare_faces`. The network masks it, and its batch norm
    goes on seeing faces alone.
    """

    def pixels(record: tf.Tensor, place: tf.Tensor, row: tf.Tensor, draw: tf.Tensor) -> dict[str, tf.Tensor]:
        fields, found = tf.io.parse_single_example(record, _IMAGE | _PEOPLE), {}
        for view, framing in views.items():
            if view == FACE:
                own, spare = fields["people/face"][place], tf.constant(spare_faces)[row % len(spare_faces)]
                grey = tf.io.decode_raw(tf.where(own == b"", spare, own), tf.uint8)
                found[view] = _as_face(tf.reshape(grey, (FACE_SIDE, FACE_SIDE, 1)), framing)
                if framing.portrait:
                    found[view] = _portrait(fields["people/portrait"], place, found[view])
            else:
                box = fields["people/box"][place] if view == BODY else tf.constant([0.0, 0, 1, 1])
                found[view] = cut(
                    fields["image"], lambda *shape, box=box: tensor_images.window_of(box, *shape), framing.size
                )
        flip = tf.random.stateless_uniform((), draw) < 0.5
        return {view: _finished(crop, flip) for view, crop in found.items()}

    return _batches(parts, pixels, features, labels, seed, feed)


def _batches(
    parts: Sequence[Rows],
    pixels: Callable[..., dict[str, tf.Tensor]],
    features: Vectors,
    labels: Vectors,
    seed: int,
    feed: feeding.Feed,
) -> tf.data.Dataset:
    def load(draw: tf.Tensor, example: tuple[tf.Tensor, ...]) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
        return pixels(*example, tf.stack([np.int64(seed), draw])), example[-1]

    features_of, labels_of = feeding.look_up(features), feeding.look_up(labels)
    loaded = feeding.from_records(parts, seed, feed).map(load, tf.data.AUTOTUNE)
    batches = loaded.batch(feed.own_size, drop_remainder=True)
    return batches.map(lambda inputs, rows: (inputs | features_of(rows), labels_of(rows)))
