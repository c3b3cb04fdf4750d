"""Reads a table's label columns as classes, lists of classes or numbers. Doubt is an error."""

import collections
import dataclasses
import math
import re
from collections.abc import Sequence

import numpy as np

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind, Target
from emotion_tf.tfrecords.listing import Label, class_labels
from emotion_tf.tfrecords.sheet import Column

_NO_LABEL = ("", "na", "n/a", "#n/a", "nan", "null", "-", "?")
_TICKS = {"1": 1.0, "1.0": 1.0, "true": 1.0, "yes": 1.0, "0": 0.0, "0.0": 0.0, "false": 0.0, "no": 0.0}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE | re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_LIST_SEPARATOR = re.compile(r"[;|,]")
_FEW_VALUES = 20


@dataclasses.dataclass(frozen=True)
class Labelled:
    """A target's label in each row, and where classes were voted on, each one's share."""

    target: Target
    values: np.ndarray
    votes: np.ndarray | None = None


def filled(column: Column) -> list[str | None]:
    return [None if labels.fold(cell) in _NO_LABEL else cell for cell in column.cells]


def holds_ticks(column: Column) -> bool:
    """Whether the column says yes or no for one class."""
    return all(cell.lower() in _TICKS for cell in filled(column) if cell)


def guess_kind(column: Column) -> Kind:
    cells = [cell for cell in filled(column) if cell]
    numeric = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
    if column.name in (*labels.DIMENSIONS, "brightness", "colorfulness"):
        return Kind.NUMBER
    if numeric == len(cells):
        if all(re.fullmatch(r"[+-]?\d+([.,]0)?", cell) for cell in cells):
            raise _doubt(column, "holds whole numbers, which may be class codes or amounts", "class", "number")
        return Kind.NUMBER
    if numeric:
        mostly_numbers = numeric > len(cells) / 2
        odd = next(cell for cell in cells if bool(_NUMBER.fullmatch(cell)) != mostly_numbers)
        line = column.lines[column.cells.index(odd)]
        raise _doubt(column, f"mixes numbers and words (line {line}: {odd!r})", "class")

    lists = {frozenset(map(labels.fold, listed(cell))) for cell in cells}
    names = collections.Counter(name for row in lists for name in row)
    if len(names) > max(_FEW_VALUES, len(cells) / 2) or len(names) >= len(cells) > 8:
        raise _doubt(column, f"has {len(names)} different values in {len(cells)} rows, like free text", "class")
    if all(listed(cell) == [cell] for cell in cells):
        return Kind.CLASS
    if max(names.values(), default=0) < 2:
        raise _doubt(column, "has separators in cells, which may be lists or long names", "multilabel", "class")
    return Kind.MULTILABEL


def _doubt(column: Column, cause: str, *kinds: str) -> EmotionError:
    choices = " or ".join(f"--{kind}_columns={column.name}" for kind in (*kinds, "ignore"))
    return EmotionError(f"column {column.name!r} {cause}. Say which it is: {choices}")


def as_class(column: Column) -> Labelled:
    target, values = class_labels(column.name, filled(column))
    return Labelled(target, np.array(values))


def as_lists(column: Column) -> Labelled:
    rows = [None if cell is None else listed(cell) for cell in filled(column)]
    target = Target(column.name, Kind.MULTILABEL, labels.distinct_classes(n for row in rows for n in row or ()))
    keys = [labels.fold(name) for name in target.classes]

    def encode(row: list[str]) -> Label:
        present = set(map(labels.fold, row))
        return tuple(float(key in present) for key in keys)

    return Labelled(target, np.array([target.missing if row is None else encode(row) for row in rows]))


def listed(cell: str) -> list[str]:
    if cell.startswith("[") and cell.endswith("]"):  # A list as Python or JSON prints it.
        return [name for part in cell[1:-1].split(",") if (name := part.strip(" '\""))]
    return [name for part in _LIST_SEPARATOR.split(cell) if (name := part.strip())]


def as_ticks(columns: Sequence[Column]) -> Labelled:
    """One multi-label target from a yes-or-no column for each class."""
    target = Target("emotions", Kind.MULTILABEL, tuple(column.name for column in columns))
    rows = zip(*map(filled, columns), strict=True)
    return Labelled(target, np.array([[_TICKS[cell.lower()] if cell else math.nan for cell in row] for row in rows]))


def holds_numbers(column: Column) -> bool:
    return all(_NUMBER.fullmatch(cell) for cell in filled(column) if cell)


def numbers(column: Column) -> np.ndarray:
    cells = filled(column)
    with_commas = [cell for cell in cells if cell and "," in cell]
    if with_commas and not column.decimal_comma and all(map(_MAYBE_THOUSANDS.fullmatch, with_commas)):
        raise EmotionError(
            f"column {column.name!r}: the comma in {with_commas[0]!r} may mark decimals or thousands. "
            "Write the numbers with a decimal point and no thousands separator"
        )
    for row, cell in enumerate(cells):
        if cell and not _NUMBER.fullmatch(cell):
            raise EmotionError(f"{column.where(row)}: expected a number or an empty cell; got {cell!r}")
    values = np.array([float(cell.replace(",", ".")) if cell else math.nan for cell in cells])
    for row in np.flatnonzero(np.abs(values) > 1e15)[:1]:
        raise EmotionError(f"{column.where(row)}: {cells[row]} is too large; the limit is 1e15")
    return values


def as_numbers(column: Column, scale: tuple[float, float] | None) -> Labelled:
    """With a `scale`, the ends of the source's rating scale, the numbers are mapped onto 1 to 10."""
    values = numbers(column)
    if scale:
        for row in np.flatnonzero((values < scale[0]) | (values > scale[1]))[:1]:
            raise EmotionError(
                f"{column.where(row)}: {values[row]:g} is outside the scale {scale[0]:g} to {scale[1]:g}"
            )
        low, high = labels.RATING_SCALE
        values = low + (high - low) * (values - scale[0]) / (scale[1] - scale[0])
    return Labelled(Target(column.name, Kind.NUMBER, bounds=labels.RATING_SCALE if scale else None), values[:, None])
