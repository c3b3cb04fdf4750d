"""The EXIF orientation of a JPEG, PNG or WebP, in TensorFlow's own operations."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

_APP1, _START_OF_SCAN, _ORIENTATION_TAG = 0xE1, 0xDA, 0x0112
_PREFIX = b"Exif\0\0"


class _Bytes:
    """A file's, safe to read past either end."""

    def __init__(self, encoded: tf.Tensor) -> None:
        self._content = tf.io.decode_raw(encoded, tf.uint8)
        self.length = tf.size(self._content, tf.int64)

    def at(self, positions: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.gather(self._content, tf.clip_by_value(positions, 0, self.length - 1)), tf.int64)

    def spell(self, start: tf.Tensor, text: bytes) -> tf.Tensor:
        return tf.reduce_all(self.at(start + np.arange(len(text))) == np.array(list(text)))

    def number(self, positions: tf.Tensor, size: int, little_endian: tf.Tensor | bool) -> tf.Tensor:
        powers = 256 ** np.arange(size)
        weights = tf.where(little_endian, powers, powers[::-1])
        return tf.reduce_sum(self.at(positions[..., None] + np.arange(size)) * weights, axis=-1)

    def walk(
        self, first: int, stops: Callable[[tf.Tensor], tf.Tensor], step: Callable[[tf.Tensor], tf.Tensor]
    ) -> tf.Tensor:
        """From part to part, until one `stops` or the file ends."""
        start = [tf.constant(first, tf.int64)]
        return tf.while_loop(lambda x: (x < self.length) & ~stops(x), lambda x: [x + step(x)], start)[0]


def orientation(encoded: tf.Tensor) -> tf.Tensor:
    """From 1 to 8; 1 where there is none, or it cannot be read."""
    file = _Bytes(encoded)
    finders = [(b"\xff\xd8", _in_jpeg), (b"\x89PNG", _in_png), (b"RIFF", _in_webp)]
    cases = [(file.spell(np.int64(0), magic), lambda find=find: find(file)) for magic, find in finders]
    block = tf.case(cases, default=lambda: file.length)
    tiff = block + len(_PREFIX) * tf.cast(file.spell(block, _PREFIX), tf.int64)

    def number(positions: tf.Tensor, size: int) -> tf.Tensor:
        return file.number(positions, size, file.at(tiff) == ord("I"))

    directory = tiff + number(tiff + 4, 4)
    entries = directory + 2 + 12 * tf.range(number(directory, 2) * tf.cast(directory < file.length, tf.int64))
    stated = tf.boolean_mask(entries, number(entries, 2) == _ORIENTATION_TAG)
    # Its type is SHORT by the standard, but some software writes LONG.
    values = tf.where(number(stated + 2, 2) == 4, number(stated + 8, 4), number(stated + 8, 2))
    found = tf.concat([values, np.ones(1, np.int64)], axis=0)[0]
    return tf.where((found >= 1) & (found <= 8), found, np.int64(1))


# Each of these gives where the EXIF block starts, or a place past the file's end.
def _in_jpeg(file: _Bytes) -> tf.Tensor:
    def is_exif(start: tf.Tensor) -> tf.Tensor:
        return (file.at(start + 1) == _APP1) & file.spell(start + 4, _PREFIX)

    segment = file.walk(
        2,
        lambda start: (file.at(start) != 0xFF) | (file.at(start + 1) == _START_OF_SCAN) | is_exif(start),
        lambda start: tf.where(file.at(start + 1) == 0xFF, np.int64(1), 2 + file.number(start + 2, 2, False)),
    )
    return tf.where(is_exif(segment), segment + 4, file.length)


def _in_png(file: _Bytes) -> tf.Tensor:
    return 8 + file.walk(8, lambda start: file.spell(start + 4, b"eXIf"), lambda x: 12 + file.number(x, 4, False))


def _in_webp(file: _Bytes) -> tf.Tensor:
    # A chunk is padded to an even length.
    return 8 + file.walk(12, lambda x: file.spell(x, b"EXIF"), lambda x: 8 + (file.number(x + 4, 4, True) + 1) // 2 * 2)
