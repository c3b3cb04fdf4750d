"""Spares a network the frames of a video that show what an earlier one did, as most of a talk or a meeting does."""

import collections
import dataclasses
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import Image

from emotion_tf.engines.engine import Engine
from emotion_tf.vectors import Vectors

Item = TypeVar("Item")

_CELLS, _KEPT = 16, 32
# Differences between two glimpses, in levels of 255: on average, and in the cell that has changed most.
_MEAN_CHANGE, _MOST_CHANGE = 3.0, 30


class Glimpse(NamedTuple):
    """What a network would be shown, in a few cells. Only those of one `video` and `kind` are compared."""

    video: Hashable
    kind: Hashable
    cells: np.ndarray

    @classmethod
    def of(cls, video: Hashable, kind: Hashable, image: Image.Image) -> "Glimpse":
        return cls(video, kind, np.asarray(image.resize((_CELLS, _CELLS), Image.Resampling.BOX), np.int16))

    def repeats(self, earlier: "Glimpse") -> bool:
        if (self.video, self.kind) != (earlier.video, earlier.kind):
            return False
        change = np.abs(self.cells - earlier.cells)
        return bool(change.mean() <= _MEAN_CHANGE and change.max() <= _MOST_CHANGE)


@dataclasses.dataclass
class _Pass:
    glimpse: Glimpse | None
    outputs: Vectors | None = None


def mapped(
    engine: Engine,
    inputs: Callable[[Item], Vectors | None],
    glimpse: Callable[[Item], Glimpse | None],
    items: Iterable[Item],
) -> Iterator[tuple[Item, Vectors | None]]:
    """Each item with the network's outputs. It is compared with items that were really run, so it cannot drift."""
    recent: collections.deque[_Pass] = collections.deque(maxlen=_KEPT)

    def matched(item: Item) -> tuple[Item, _Pass, bool]:
        if (seen := glimpse(item)) is None:
            return item, _Pass(None), True
        if earlier := next((each for each in recent if each.glimpse and seen.repeats(each.glimpse)), None):
            return item, earlier, False
        recent.appendleft(_Pass(seen))
        return item, recent[0], True

    def prepare(entry: tuple[Item, _Pass, bool]) -> tuple[tuple[Item, _Pass, bool], Vectors | None]:
        return entry, inputs(entry[0]) if entry[2] else None

    # Results come in order, so a pass has its outputs before any repeat of it is reached.
    for (item, shared, is_new), outputs in engine.map(prepare, map(matched, items)):
        shared.outputs = outputs if is_new else shared.outputs
        yield item, shared.outputs
