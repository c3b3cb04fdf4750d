"""The order in which training sees its rows. It depends on the seed alone, not on workers or restarts."""

import dataclasses
import math
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from emotion_tf.data.rows import Rows
from emotion_tf.vectors import Vectors

_MAX_LANES, _SHUFFLED_RECORDS, _OPEN_SHARDS, _FOR_EVER = 16, 512, 16, 2**62


@dataclasses.dataclass(frozen=True)
class Feed:
    """One worker's equal slice of each global batch, from the batch numbered `start` on."""

    batch_size: int
    start: int = 0
    worker: int = 0
    workers: int = 1

    @property
    def own_size(self) -> int:
        return self.batch_size // self.workers


def look_up(tables: Vectors) -> Callable[[tf.Tensor], dict[str, tf.Tensor]]:
    constants = tf.nest.map_structure(tf.constant, tables)
    return lambda rows: {name: tf.gather(table, rows) for name, table in constants.items()}


def from_memory(features: Vectors, labels: Vectors, seed: int, feed: Feed) -> tf.data.Dataset:
    """Endless shuffled batches of (features, labels)."""
    count, own = len(next(iter(features.values()))), slice(feed.worker * feed.own_size, None)
    order = tf.data.Dataset.range(count).shuffle(count, seed).repeat().batch(feed.batch_size, drop_remainder=True)
    features_of, labels_of = look_up(features), look_up(labels)
    rows = order.skip(feed.start).map(lambda rows: rows[own][: feed.own_size])
    return rows.map(lambda rows: (features_of(rows), labels_of(rows)))


def from_records(parts: Sequence[Rows], seed: int, feed: Feed) -> tf.data.Dataset:
    """Endless examples, `feed.own_size` to a batch, as (draw, (record, person, row)).

    `draw` is unique to this place in the whole run, `record` is still serialised, `person` counts within
    it, and `row` counts the kept rows of `parts`.

    The rows are cut into equal runs, called lanes, and each global batch takes the same number from every
    lane. A worker has whole lanes, so it opens only their shards, and the batches are those of one machine.
    """
    # Lanes differ by a row, so in very short ones some rows would come round far more often than others.
    most = _MAX_LANES if sum(map(len, parts)) >= _MAX_LANES**2 else 2
    lanes = math.lcm(math.gcd(feed.batch_size, most), feed.workers)
    row_index, taken = _RowIndex(parts), feed.batch_size // lanes
    own = range(feed.worker * lanes // feed.workers, (feed.worker + 1) * lanes // feed.workers)
    streams = [row_index.lane(lane, lanes, seed, feed.start * taken) for lane in own]
    turns = tf.data.Dataset.from_tensor_slices(np.repeat(np.arange(len(own)), taken)).repeat()
    draws = tf.data.Dataset.counter(feed.start).map(
        lambda step: step * feed.batch_size + feed.worker * feed.own_size + np.arange(feed.own_size)
    )
    return tf.data.Dataset.zip(draws.unbatch(), tf.data.Dataset.choose_from_datasets(streams, turns))


class _RowIndex:
    """Where each kept row lies: in which shard, which record, and which of its people."""

    def __init__(self, parts: Sequence[Rows]) -> None:
        paths, lengths = zip(*(shard for part in parts for shard in part.records.shards(part.split)), strict=True)
        self._paths, self._starts = np.array(paths), np.cumsum([0, *lengths[:-1]])
        kept, places = (np.concatenate([getattr(part, name) for part in parts]) for name in ("kept", "places"))
        self._records = (np.cumsum(places == 0) - 1)[kept]
        self._places = tf.constant(places[kept], tf.int64)
        self._first_rows = tf.constant(np.searchsorted(self._records, np.arange(sum(lengths) + 1)), tf.int64)

    def lane(self, lane: int, lanes: int, seed: int, start: int) -> tf.data.Dataset:
        low, high = (len(self._records) * index // lanes for index in (lane, lane + 1))
        first, last = np.searchsorted(self._starts, self._records[[low, high - 1]], side="right") - 1
        shards = self._paths[first : last + 1], self._starts[first : last + 1]

        def read(path: tf.Tensor, start: tf.Tensor) -> tf.data.Dataset:
            return tf.data.TFRecordDataset(path, buffer_size=1 << 18).enumerate(start)

        def shuffled_rows(key: tf.Tensor, indices: tf.Tensor, records: tf.Tensor) -> tuple[tf.Tensor, ...]:
            begin, end = (tf.clip_by_value(tf.gather(self._first_rows, indices + step), low, high) for step in (0, 1))
            rows = tf.ragged.range(begin, end)
            owners, rows = _shuffled((rows.value_rowids(), rows.values), key)
            return tf.gather(records, owners), tf.gather(self._places, rows), rows

        def one_pass(number: tf.Tensor) -> tf.data.Dataset:
            key = tf.stack([np.int64(seed), number * lanes + lane])
            records = tf.data.Dataset.from_tensor_slices(_shuffled(shards, key)).interleave(read, open_shards)
            blocks = records.batch(_SHUFFLED_RECORDS // lanes + 1).enumerate(1)
            return blocks.map(lambda index, block: shuffled_rows(key + index * np.array([2**32, 0]), *block)).unbatch()

        open_shards = max(_OPEN_SHARDS // lanes, 2)
        passes, skipped = divmod(start, high - low)
        return tf.data.Dataset.range(passes, _FOR_EVER).flat_map(one_pass).skip(skipped)


def _shuffled(columns: tuple[tf.Tensor, ...], key: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """Unlike tf.data's own shuffle, it has no state that a resumed run would have to replay."""
    order = tf.argsort(tf.random.stateless_uniform(tf.shape(columns[0])[:1], key))
    return tuple(tf.gather(column, order) for column in columns)
