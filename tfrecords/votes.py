"""Labels that are shares of a vote: a column for each class, or classes in the order of their likelihood."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind, Target
from emotion_tf.tfrecords import columns
from emotion_tf.tfrecords.columns import Labelled
from emotion_tf.tfrecords.listing import class_labels
from emotion_tf.tfrecords.sheet import Column

# Each rank counts this much of the one before it, so that two share a vote as 0.7 and 0.3.
_NEXT_RANK = 3 / 7
_LAST_IN_A_LIST = 0.5
# Shares that were rounded before they were saved miss their total by up to this much of it.
_ROUNDING = 0.03


def of_counts(target: Target, counts: np.ndarray) -> Labelled:
    """A class target's shares and leading class. A row without a vote has no label."""
    totals = counts.sum(axis=1, keepdims=True)
    leading = np.where(totals > 0, counts.argmax(axis=1, keepdims=True), np.nan)
    return Labelled(target, leading, counts / np.where(totals > 0, totals, np.nan))


def add_up(amounts: np.ndarray) -> bool:
    """Whether columns of numbers are unmistakably votes: the lead changes, yet nearly every row has one total."""
    amounts = amounts[amounts.any(axis=1)]
    if (amounts < 0).any() or len(np.unique(amounts, axis=0)) < 3 or not np.ptp(amounts.argmax(axis=1)):
        return False
    totals = amounts.sum(axis=1)
    return bool(np.mean(np.abs(totals / np.median(totals) - 1) <= _ROUNDING) >= 0.9)


def as_votes(given: Sequence[Column]) -> Labelled:
    """From a column of numbers for each class, or a column of class names for each rater."""
    if len(given) < 2:
        raise EmotionError("expected --vote_columns to name a column for each class, and so at least two")
    if not any(columns.NUMBER.fullmatch(cell) for column in given for cell in set(column.answers)):
        target, counts = _tally(given, 1)
        return dataclasses.replace(of_counts(target, counts), counts=counts)
    counts = np.nan_to_num(np.stack([columns.numbers(column) for column in given], axis=1))
    for row, place in np.argwhere(counts < 0)[:1]:
        raise EmotionError(f"{given[place].where(row)}: expected a count or share of votes; got {counts[row, place]:g}")
    voted = of_counts(Target("emotion", Kind.CLASS, tuple(column.name for column in given)), counts)
    totals = counts.sum(axis=1)
    # Shares and percentages do not tell how many raters there were.
    of_raters = (counts % 1 == 0).all() and (np.abs(totals[totals > 0] / 100 - 1) > _ROUNDING).any()
    return dataclasses.replace(voted, counts=counts) if of_raters else voted


def as_ranked(given: Sequence[Column]) -> Labelled:
    return _ranked_lists(given[0]) if len(given) == 1 else of_counts(*_tally(given, _NEXT_RANK))


def _tally(given: Sequence[Column], next_column: float) -> tuple[Target, np.ndarray]:
    """A vote for the class in each cell, which counts `next_column` times the one to its left."""
    target, found = class_labels("emotion", [cell for column in given for cell in columns.single_names(column)])
    if not target.classes:
        raise EmotionError(f"the columns {', '.join(column.name for column in given)} are empty")
    counts = np.zeros((len(given[0].cells), len(target.classes)))
    for rank, chosen in enumerate(np.reshape(found, (len(given), -1))):
        rows = np.flatnonzero(~np.isnan(chosen))
        counts[rows, chosen[rows].astype(int)] += next_column**rank
    return target, counts


def _ranked_lists(column: Column) -> Labelled:
    ticked = columns.as_lists(column)
    places = {labels.fold(name): place for place, name in enumerate(ticked.target.classes)}
    shares = ticked.values.copy()
    for row, cell in enumerate(column.filled):
        ranked = list(dict.fromkeys(places[labels.fold(name)] for name in columns.listed(cell or "")))
        shares[row, ranked] = np.linspace(1, _LAST_IN_A_LIST, len(ranked))
    return Labelled(ticked.target, ticked.values, shares)
