"""The paper's augmentation as a tf.data pipeline: a random resized crop, and a flip."""

import math
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from emotion_tf.data.rows import Rows
from emotion_tf.store import Vectors

# As torchvision's RandomResizedCrop, which EmoSet's authors train with.
_ASPECTS, _ATTEMPTS = (3 / 4, 4 / 3), 10
_JPEG_REDUCTIONS = (1, 2, 4, 8)
_SHUFFLE_BUFFER, _OPEN_SHARDS = 256, 16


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


def augment(encoded: tf.Tensor, seed: tf.Tensor, size: int, min_area: float) -> tf.Tensor:
    """A record's JPEG or PNG as uint8 pixels of shape (size, size, 3). The seed decides the outcome."""
    draws = tf.random.stateless_uniform([2 * _ATTEMPTS + 3], seed)

    def from_jpeg() -> tf.Tensor:
        # Only the crop is decoded, and at the smallest scale that still leaves enough pixels.
        shape = tf.io.extract_jpeg_shape(encoded)
        box = crop_box(shape[0], shape[1], min_area, draws)
        level = tf.reduce_sum(tf.cast(tf.reduce_min(box[2:]) >= size * np.array(_JPEG_REDUCTIONS[1:], "i4"), tf.int32))
        decoders = [
            lambda ratio=ratio: tf.io.decode_and_crop_jpeg(
                encoded,
                box // ratio,
                channels=3,
                ratio=ratio,
                dct_method="INTEGER_ACCURATE",
                try_recover_truncated=True,
            )
            for ratio in _JPEG_REDUCTIONS
        ]
        # What is left to shrink is under half, which plain bilinear sampling covers.
        return tf.image.resize(tf.switch_case(level, decoders), (size, size))

    def from_png() -> tf.Tensor:
        image = tf.io.decode_png(encoded, channels=3)
        box = crop_box(tf.shape(image)[0], tf.shape(image)[1], min_area, draws)
        return tf.image.resize(image[box[0] : box[0] + box[2], box[1] : box[1] + box[3]], (size, size), antialias=True)

    pixels = tf.cast(tf.cond(tf.io.is_jpeg(encoded), from_jpeg, from_png) + 0.5, tf.uint8)
    return tf.cond(draws[-1] < 0.5, lambda: tf.reverse(pixels, [1]), lambda: pixels)


def batches(
    parts: Sequence[Rows], labels: Vectors, size: int, min_area: float, batch_size: int, seed: int
) -> tf.data.Dataset:
    """Endless batches of ({"pixels"}, labels). `labels` have a row for each kept row of `parts`, in order."""
    shards, starts, position = [], [], 0
    for part in parts:
        for path, length in part.records.shards(part.split):
            shards.append(path)
            starts.append(position)
            position += length
    kept = np.concatenate([part.kept for part in parts])
    label_row = tf.constant(np.where(kept, np.cumsum(kept) - 1, -1))
    tables = tf.nest.map_structure(tf.constant, labels)

    def read(path: tf.Tensor, start: tf.Tensor) -> tf.data.Dataset:
        return tf.data.TFRecordDataset(path, buffer_size=1 << 18).enumerate(start)

    def load(count: tf.Tensor, example: tuple[tf.Tensor, tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
        encoded = tf.io.parse_single_example(example[1], {"image": tf.io.FixedLenFeature((), tf.string)})["image"]
        return augment(encoded, tf.stack([np.int64(seed), count]), size, min_area), label_row[example[0]]

    examples = tf.data.Dataset.from_tensor_slices((shards, np.array(starts, np.int64))).shuffle(len(shards), seed)
    examples = examples.interleave(read, cycle_length=_OPEN_SHARDS).filter(lambda row, _: label_row[row] >= 0)
    loaded = examples.shuffle(_SHUFFLE_BUFFER, seed).repeat().enumerate().map(load, tf.data.AUTOTUNE)
    return (
        loaded.batch(batch_size, drop_remainder=True)
        .map(lambda pixels, rows: ({"pixels": pixels}, {name: tf.gather(t, rows) for name, t in tables.items()}))
        .prefetch(2)
    )
