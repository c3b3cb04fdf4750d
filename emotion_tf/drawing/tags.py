"""Coloured tags, each beside the thing that it names and none over another."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from emotion_tf.drawing import lettering, palette

_CELL, _PADDING = 2, 4
# A tag moves this many pixels rather than lie wholly on something that should stay in view.
_COST_OF_COVERING = 150


class Tag(NamedTuple):
    """`number` picks its colour, and `box` is what it names."""

    number: int
    text: str
    box: np.ndarray


def size_of(text: str, size: int) -> tuple[int, int]:
    return round(lettering.width(text, size)) + 2 * _PADDING, lettering.line_height(size)


def stamp(pen: ImageDraw.ImageDraw, corner: tuple[float, float], number: int, text: str, size: int) -> None:
    (left, top), (width, height), colour = corner, size_of(text, size), palette.colour(number)
    pen.rectangle((left, top, left + width - 1, top + height - 1), colour)
    lettering.write(pen, (left + _PADDING, top), text, size, palette.ink(colour))


def attach(image: Image.Image, tags: Sequence[Tag], size: int, in_view: Sequence[np.ndarray]) -> None:
    """Draws the tags clear of the boxes `in_view`, with a line from any that had to move away."""
    pen, spots = ImageDraw.Draw(image), list(places(image.size, tags, size, in_view))
    for tag, spot in zip(tags, spots, strict=True):
        centre = (spot[:2] + spot[2:]) / 2
        pen.line([*centre, *centre.clip(tag.box[:2], tag.box[2:])], palette.colour(tag.number), 2)
    for tag, spot in zip(tags, spots, strict=True):
        stamp(pen, (spot[0], spot[1]), tag.number, tag.text, size)


def places(
    area: tuple[int, int], tags: Sequence[Tag], size: int, in_view: Sequence[np.ndarray]
) -> Iterator[np.ndarray]:
    """Each tag's box. It sits on its box's top left corner, or else at the nearest place that is free."""
    costs = np.zeros((area[1] // _CELL, area[0] // _CELL))

    def cells(box: np.ndarray) -> np.ndarray:
        left, top, right, bottom = np.maximum(box // _CELL, 0).astype(int)
        return costs[top : bottom + 1, left : right + 1]

    for box in in_view:
        cells(box)[:] = _COST_OF_COVERING
    for tag in tags:
        width, height = size_of(tag.text, size)
        columns, rows = np.minimum([width // _CELL + 1, height // _CELL + 1], costs.shape[::-1])
        sums = np.pad(costs.cumsum(0).cumsum(1), ((1, 0), (1, 0)))
        covered = sums[rows:, columns:] - sums[:-rows, columns:] - sums[rows:, :-columns] + sums[:-rows, :-columns]
        tops, lefts = (_CELL * indices for indices in np.indices(covered.shape, sparse=True))
        # Along the box's top edge, it still plainly belongs to that box.
        beyond = np.maximum(tag.box[0] - lefts, 0) + np.maximum(lefts + width - max(tag.box[2], tag.box[0] + width), 0)
        distance = np.hypot(beyond, tops + height - tag.box[1]) + 0.05 * abs(lefts - tag.box[0])
        row, column = np.unravel_index((distance + covered / (rows * columns)).argmin(), covered.shape)
        spot = np.array([column, row, column, row]) * _CELL + [0, 0, width, height]
        cells(spot)[:] = 1e8
        yield spot
