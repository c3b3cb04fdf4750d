"""A table's boxes: in four columns or one, as corners or as a corner and a size, in pixels or fractions."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from emotion_tf.errors import EmotionError
from emotion_tf.tfrecords import columns
from emotion_tf.tfrecords.sheet import Column

_CORNERS = ("x1 y1 x2 y2", "x0 y0 x1 y1", "xmin ymin xmax ymax", "left top right bottom", "xtl ytl xbr ybr")
_SIZED = ("x y w h", "x y width height", "left top width height")
_NUMBER = re.compile(r"-?\d+(?:\.\d*)?(?:e-?\d+)?")


def among(given: Mapping[str, Column]) -> list[str]:
    """The names of the columns that hold a box, if any do."""
    for prefix in ("", "box", "bbox", "face"):
        plain = {re.sub(r"[\W_]", "", name).removeprefix(prefix): name for name in sorted(given, key=len)}
        for names in map(str.split, (*_CORNERS, *_SIZED)):
            if set(names) <= plain.keys():
                return [plain[name] for name in names]
    named = [column for name, column in given.items() if re.search(r"box|rect|coord", name) and column.answers]
    return [column.name for column in named if len(_NUMBER.findall(column.answers[0])) >= 4][:1]


def corners(given: Sequence[Column], box_format: str | None) -> np.ndarray:
    """Each row's (x1, y1, x2, y2), NaN where it has no box."""
    if len(given) not in (1, 4):
        raise EmotionError(f"expected --box_columns to name four columns, or one; got {len(given)}")
    found = np.stack(list(map(columns.numbers, given)), axis=1) if given[1:] else _from_lists(given[0])
    if box_format == "xywh" or (not box_format and re.search(r"((^|_)h|height|xywh)$", given[-1].name)):
        found[:, 2:] += found[:, :2]
    elif not box_format:
        inverted = np.flatnonzero((found[:, 2:] < found[:, :2]).any(axis=1))
        # Four headers vouch for their meaning, so there a few such boxes are only slips, which are skipped.
        if len(inverted) > (len(found) / 10 if given[1:] else 0):
            raise EmotionError(
                f"{given[0].where(inverted[0])}: the box ends before it starts. Say --box_format=xywh if boxes are "
                "x, y, width and height, or --box_format=corners to skip such boxes"
            )
    return found


def _from_lists(column: Column) -> np.ndarray:
    found = np.full((len(column.cells), 4), np.nan)
    for row, cell in enumerate(column.filled):
        if sides := _NUMBER.findall(re.sub(r"np\.\w+", "", cell or "")):
            if len(sides) != 4 or "{" in str(cell):
                raise EmotionError(f"{column.where(row)}: expected one box, as a list of four numbers; got {cell!r}")
            found[row] = list(map(float, sides))
    return found
