"""Beside a photo: what each of its people appears to feel, in words and on a plot of valence and arousal."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image, ImageDraw

from emotion_tf.drawing import lettering, palette, tags
from emotion_tf.inference import formats
from emotion_tf.results import Person

_COLUMN, _MARGIN, _TEXT, _SMALL_TEXT = 370, 12, 14, 12
_PLOT_SIDE, _PLOT_LEFT, _DOT, _MAX_TAGGED_DOTS = 200, 70, 4, 30
_LEAST_HEIGHT, _FIXED_COLUMNS = 640, 2

# Each person with their number.
Numbered = Sequence[tuple[int, Person]]


def draw(people: Numbered, scale: Sequence[float], height: int, fixed: bool) -> Image.Image:
    """It grows to hold everyone; if its size is `fixed`, as in a video's frames, its print shrinks instead."""
    blocks, height = [*_plot(people, scale), *_entries(people)], max(height, _LEAST_HEIGHT)
    # Taller and wider in turn, so that a crowd makes neither a strip nor a tower.
    for zoom in (1.1**step for step in itertools.count()):
        columns = _in_columns(blocks, height * zoom)
        if len(columns) <= _FIXED_COLUMNS * zoom:
            break
    tallest = max(sum(block.height for block in column) for column in columns)
    size = (_FIXED_COLUMNS * _COLUMN * zoom, height * zoom) if fixed else (len(columns) * _COLUMN, tallest)
    sheet = Image.new("RGB", (round(size[0]), max(round(size[1]), tallest)), "white")
    for index, column in enumerate(columns):
        for block, bottom in zip(column, itertools.accumulate(block.height for block in column), strict=True):
            sheet.paste(block, (index * _COLUMN, bottom - block.height))
    return sheet.resize((_FIXED_COLUMNS * _COLUMN, height), Image.Resampling.LANCZOS) if fixed else sheet


def _in_columns(blocks: Sequence[Image.Image], height: float) -> list[list[Image.Image]]:
    columns: list[list[Image.Image]] = [[]]
    for block in blocks:
        if columns[-1] and sum(each.height for each in columns[-1]) + block.height > height:
            columns.append([])
        columns[-1].append(block)
    return columns


def _entries(people: Numbered) -> Iterator[Image.Image]:
    if not people:
        lettering.write(ImageDraw.Draw(block := _block(40)), (_MARGIN, _MARGIN), "Nobody was found.", _TEXT)
        yield block
    left = _MARGIN + 6 + max((tags.size_of(str(number), _TEXT)[0] for number, _ in people), default=0)
    step, room = lettering.line_height(_TEXT), _COLUMN - left - 4
    for number, person in people:
        lines = [line for phrase in formats.describe(person) for line in lettering.wrapped(phrase, _TEXT, room)]
        pen = ImageDraw.Draw(block := _block(_MARGIN + max(len(lines), 1) * step))
        tags.stamp(pen, (_MARGIN, _MARGIN // 2), number, str(number), _TEXT)
        for row, line in enumerate(lines):
            lettering.write(pen, (left, _MARGIN // 2 + row * step), line, _TEXT)
        yield block


def _plot(people: Numbered, scale: Sequence[float]) -> Iterator[Image.Image]:
    rated = {number: (x.valence, x.arousal) for number, x in people if x.valence is not None and x.arousal is not None}
    if not rated:
        return
    (low, high), ratings = scale, np.array(list(rated.values()))
    if ratings.min() < low or ratings.max() > high:  # A model in a table's own units.
        low, high = math.floor(ratings.min()), math.floor(ratings.max()) + 1
    pen, end = ImageDraw.Draw(square := Image.new("RGB", (_PLOT_SIDE, _PLOT_SIDE), "white")), _PLOT_SIDE - 1
    pen.line((0, end / 2, end, end / 2), "lightgrey")
    pen.line((end / 2, 0, end / 2, end), "lightgrey")
    pen.rectangle((0, 0, end, end), outline="grey")
    spots = _DOT + (ratings * [1, -1] + [-low, high]) / (high - low) * (end - 2 * _DOT)
    dots = [tags.Tag(number, str(number), np.r_[x - _DOT, x + _DOT]) for number, x in zip(rated, spots, strict=True)]
    if len(dots) <= _MAX_TAGGED_DOTS:
        tags.attach(square, dots, _SMALL_TEXT, [dot.box for dot in dots])
    for dot in dots:
        pen.ellipse(dot.box.tolist(), palette.colour(dot.number), "black")

    block, bottom = _block(_PLOT_SIDE + 3 * _MARGIN + 6), _MARGIN + _PLOT_SIDE
    block.paste(square, (_PLOT_LEFT, _MARGIN))
    for text, across, top, share in (
        (f"{low:g}", _PLOT_LEFT, bottom, 0),
        ("valence", _PLOT_LEFT + _PLOT_SIDE / 2, bottom, 0.5),
        (f"{high:g}", _PLOT_LEFT + _PLOT_SIDE, bottom, 1),
        (f"{low:g}", _PLOT_LEFT - 5, bottom - 16, 1),
        ("arousal", _PLOT_LEFT - 5, bottom - _PLOT_SIDE / 2 - 8, 1),
        (f"{high:g}", _PLOT_LEFT - 5, _MARGIN, 1),
    ):
        corner = across - share * lettering.width(text, _SMALL_TEXT), top
        lettering.write(ImageDraw.Draw(block), corner, text, _SMALL_TEXT)
    yield block


def _block(height: int) -> Image.Image:
    return Image.new("RGB", (_COLUMN, height), "white")
