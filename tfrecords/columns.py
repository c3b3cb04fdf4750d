"""Reads a table's label columns as classes, lists of classes, ticks or numbers."""

import dataclasses
import math
import re
from collections.abc import Sequence

import numpy as np

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind, Target
from emotion_tf.tfrecords.listing import class_labels
from emotion_tf.tfrecords.sheet import Column

# The ways to say yes and no. The last has marks, which need no word for no.
TICK_STYLES = (
    {"1": 1.0, "1.0": 1.0, "1,0": 1.0, "1.00": 1.0, "0": 0.0, "0.0": 0.0, "0,0": 0.0, "0.00": 0.0},
    {"true": 1.0, "false": 0.0},
    {"yes": 1.0, "y": 1.0, "no": 0.0, "n": 0.0},
    dict.fromkeys("x\u2713\u2714\u2611\u2705\u221a", 1.0),
)
NUMBER = re.compile(r"[+\u2212-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?( ?%)?", re.IGNORECASE | re.ASCII)
_TICKS = {word: value for style in TICK_STYLES for word, value in style.items()}
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_LIST_SEPARATOR = re.compile(r"[;|,\n]")
_QUOTED = re.compile(r"\"([^\"]*)\"|'([^']*)'")
# What surveys write for no answer.
_CODES = (
    -1,
    -7,
    -8,
    -9,
    *(sign * code for sign in (1, -1) for code in (77, 88, 97, 98, 99, 888, 998, 999, 9999, 99999)),
)
# A number is far from the others when the gap is this many times their size.
_FAR = 3
_ENOUGH = 8


@dataclasses.dataclass(frozen=True)
class Labelled:
    """A target's label in each row. Voted classes each have a share in `votes`, and maybe their raters in `counts`.

    `listed` classes were named in the cells, and not ticked.
    """

    target: Target
    values: np.ndarray
    votes: np.ndarray | None = None
    counts: np.ndarray | None = None
    listed: bool = False


def holds_ticks(column: Column) -> bool:
    """Whether the column says yes or no for one class."""
    return all(labels.fold(cell) in _TICKS for cell in set(column.answers))


def lacks_a_no(column: Column) -> bool:
    return all(_TICKS[labels.fold(cell)] for cell in set(column.answers))


def holds_numbers(column: Column) -> bool:
    return all(map(NUMBER.fullmatch, set(column.answers)))


def listed(cell: str) -> list[str]:
    if cell.startswith("[") and cell.endswith("]"):  # A list as Python, NumPy or JSON prints it.
        parts = list(map("".join, _QUOTED.findall(cell))) or cell[1:-1].split(",")
    else:
        parts = _LIST_SEPARATOR.split(cell)
    return [name for part in parts if (name := part.strip())]


def single_names(column: Column) -> list[str | None]:
    """Each cell as one class's name, without the brackets or the stray separator of a list of one."""
    names = {cell: cell if (items := listed(cell))[1:] else "".join(items) for cell in set(column.answers)}
    return [cell and names[cell] for cell in column.filled]


def as_class(column: Column) -> Labelled:
    target, values = class_labels(column.name, single_names(column))
    if not target.classes:
        raise EmotionError(f"column {column.name!r} is empty")
    return Labelled(target, np.array(values))


def as_lists(column: Column) -> Labelled:
    rows = [listed(cell or "") for cell in column.filled]
    target = Target(column.name, Kind.MULTILABEL, labels.distinct_classes(name for row in rows for name in row))
    places = {labels.fold(name): place for place, name in enumerate(target.classes)}
    values = np.zeros((len(rows), len(places)))
    for row, names in enumerate(rows):
        values[row, [places[labels.fold(name)] for name in names]] = 1
    values[[cell is None for cell in column.filled]] = np.nan
    return Labelled(target, values, listed=True)


def as_ticks(given: Sequence[Column]) -> Labelled:
    """One multi-label target from a column for each class. A blank is no in a column that never says no."""
    values = np.array([[_TICKS[labels.fold(cell)] if cell else math.nan for cell in own.filled] for own in given]).T
    bare = list(map(lacks_a_no, given))
    # Where other columns do say no, a row that is blank throughout was never looked at.
    looked_at = ~np.isnan(values).all(axis=1) | all(bare)
    for place in np.flatnonzero(bare).tolist():
        values[looked_at & np.isin(given[place].cells, ("", "-", "\u2013")), place] = 0
    return Labelled(Target("emotions", Kind.MULTILABEL, tuple(column.name for column in given)), values)


def numbers(column: Column) -> np.ndarray:
    with_commas = [cell for cell in column.answers if "," in cell]
    if with_commas and not column.decimal_comma and all(map(_MAYBE_THOUSANDS.fullmatch, with_commas)):
        raise EmotionError(
            f"column {column.name!r}: the comma in {with_commas[0]!r} may mark decimals or thousands. "
            "Write the numbers with a decimal point and no thousands separator"
        )
    for row, cell in enumerate(column.filled):
        if cell and not NUMBER.fullmatch(cell):
            raise EmotionError(f"{column.where(row)}: expected a number or an empty cell; got {cell!r}")
    values = np.array([number(cell) if cell else math.nan for cell in column.filled])
    for row in np.flatnonzero(np.abs(values) > 1e15)[:1]:
        raise EmotionError(f"{column.where(row)}: {column.cells[row]} is too large; the limit is 1e15")
    return values


def number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("\u2212", "-").removesuffix("%")) / (100 if "%" in cell else 1)


def as_numbers(column: Column, scale: tuple[float, float] | None, may_have_codes: bool) -> Labelled:
    """With a `scale`, the ends of the source's rating scale, the numbers are mapped onto 1 to 10."""
    values = numbers(column)
    known = values[~np.isnan(values)]
    if scale:
        odd, cause = (
            known[(known < scale[0]) | (known > scale[1])],
            f"is outside the scale {scale[0]:g} to {scale[1]:g}",
        )
    else:
        odd = _codes(known, column.name in labels.DIMENSIONS) if may_have_codes else known[:0]
        cause = "is far from the other numbers (if it is meant, say --missing_values=none)"
    if len(odd):
        codes = ",".join(f"{code:g}" for code in np.unique(odd)[:5])
        row = int(np.argmax(values == odd[0]))
        raise EmotionError(f"{column.where(row)}: {odd[0]:g} {cause}. If it means no answer: --missing_values={codes}")
    if scale:
        low, high = labels.RATING_SCALE
        if len(known) >= _ENOUGH and scale[1] >= 10 * high and 0 < known.max() <= high:
            raise EmotionError(
                f"column {column.name!r} never exceeds {known.max():g}, so its scale does not reach {scale[1]:g}. "
                "Give each source its own, as in --data=PATH::rating_scale=1,7"
            )
        values = low + (high - low) * (values - scale[0]) / (scale[1] - scale[0])
    return Labelled(Target(column.name, Kind.NUMBER, bounds=labels.RATING_SCALE if scale else None), values[:, None])


def _codes(known: np.ndarray, rating: bool) -> np.ndarray:
    """The numbers that look like a code for no answer or, among ratings, like a slip of the hand."""
    suspect = np.isin(known, _CODES)
    if rating and len(known) >= _ENOUGH:
        suspect |= np.abs(known) > (_FAR + 1) * max(np.quantile(np.abs(known), 0.9, method="lower"), 2.5)
    if suspect.all():
        return known[:0]
    rest = known[~suspect]
    far = np.abs(known) > (_FAR + 1) * max(np.abs(rest).max(), 1)
    # A scale with two sides has a zero, or more than one number below it.
    alone_below = len(rest) >= _ENOUGH and np.ptp(rest) > 0 and (rest.min() > 0 or (rest.min() == 0 and rest.max() > 5))
    return known[suspect & (far | ((known < 0) & alone_below))]
