"""Pools the rows that several raters gave for one picture or person."""

import collections
import dataclasses
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from emotion_tf.labels import Kind
from emotion_tf.media import boxes
from emotion_tf.tfrecords import votes
from emotion_tf.tfrecords.columns import Labelled
from emotion_tf.tfrecords.listing import Label

_SAME_PERSON_IOU = 0.5


@dataclasses.dataclass(frozen=True)
class Pooled:
    """A row for each subject, and for each, what `agreement` compares; no `answers` where there is one rater."""

    labelled: Labelled
    answers: Sequence[tuple[Label, ...]] = ()


def numbered(keys: Iterable[Hashable]) -> np.ndarray:
    """Equal keys get one number, counted from 0 in the order of their first rows."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)


def people(pictures: np.ndarray, corners: np.ndarray, raters: Sequence[str | None]) -> np.ndarray:
    """Numbers each row's person. Equal boxes are one person, as are different raters' boxes that mostly overlap."""
    persons = numbered(zip(pictures.tolist(), map(tuple, corners.tolist()), strict=True))
    rated = collections.defaultdict(list)
    for row, rater in enumerate(raters):
        if rater:
            rated[pictures[row]].append(row)
    for rows in rated.values():
        drawn_by = collections.defaultdict(set)
        for row in rows:
            drawn_by[persons[row]].add(raters[row])
        overlap = np.triu(boxes.iou(corners[rows][:, None], corners[rows][None]), 1)
        for pair in sorted(np.argwhere(overlap >= _SAME_PERSON_IOU).tolist(), key=lambda pair: -overlap[*pair]):
            first, second = (persons[rows[place]] for place in pair)
            if drawn_by[first].isdisjoint(drawn_by[second]):
                drawn_by[first] |= drawn_by[second]
                persons[rows] = np.where(persons[rows] == second, first, persons[rows])
    return numbered(persons.tolist())


def mean_by(numbers: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean of the rows of each number, passing over NaN."""
    known = _sum_by(numbers, ~np.isnan(values))
    return _sum_by(numbers, np.nan_to_num(values)) / np.where(known, known, np.nan)


def _sum_by(numbers: np.ndarray, values: np.ndarray) -> np.ndarray:
    sums = np.zeros((numbers.max() + 1, values.shape[1]))
    np.add.at(sums, numbers, values)
    return sums


def pool(own: Labelled, subjects: np.ndarray, raters: Sequence[str | None]) -> Pooled:
    """Each rater has one voice on a subject, however many rows they gave it. A row without a rater is a voice."""
    if own.counts is not None:
        return _counted(votes.of_counts(own.target, counts := _sum_by(subjects, own.counts)), counts)
    if subjects.max() + 1 == len(subjects) or not own.values.size:
        return Pooled(_first_rows(own, subjects))
    target, said = own.target, own.values if own.votes is None else own.votes
    first = np.unique(subjects, return_index=True)[1]
    if not any(raters) and np.array_equal(said, said[first][subjects], equal_nan=True):
        return Pooled(_first_rows(own, subjects))  # The rows are only repeated.

    # A row for each of a picture's classes is one list, not a vote among them.
    one_list = target.kind is Kind.MULTILABEL and np.nansum(own.values, axis=1).max() <= 1 and own.listed
    voices = numbered((subjects[row], rater or (None if one_list else row)) for row, rater in enumerate(raters))
    whose = subjects[np.unique(voices, return_index=True)[1]]
    if target.kind is Kind.CLASS:
        said = mean_by(voices, _one_hot(own.values, len(target.classes)) if own.votes is None else own.votes)
        chosen = _one_hot(votes.of_counts(target, np.nan_to_num(said)).values, len(target.classes))
        return _counted(
            votes.of_counts(target, _sum_by(whose, np.nan_to_num(said))), _sum_by(whose, np.nan_to_num(chosen))
        )
    if target.kind is Kind.NUMBER:
        answers = mean_by(voices, own.values)
        pooled = Labelled(target, mean_by(whose, answers))
    else:
        answers, shares = _most_by(voices, own.values), mean_by(whose, _most_by(voices, said))
        pooled = Labelled(target, np.heaviside(mean_by(whose, answers) - 0.5, 1), shares)
    by_subject: list[list[Label]] = [[] for _ in first]
    for subject, answer in zip(whose, answers, strict=True):
        if not np.isnan(answer).all():
            by_subject[subject].append(tuple(answer.tolist()))
    return Pooled(pooled, list(map(tuple, by_subject)))


def _counted(pooled: Labelled, counts: np.ndarray) -> Pooled:
    return Pooled(pooled, [(tuple(row),) for row in counts.tolist()])


def _first_rows(own: Labelled, subjects: np.ndarray) -> Labelled:
    first = np.unique(subjects, return_index=True)[1]
    return Labelled(own.target, own.values[first], None if own.votes is None else own.votes[first])


def _most_by(numbers: np.ndarray, values: np.ndarray) -> np.ndarray:
    most = np.full((numbers.max() + 1, values.shape[1]), np.nan)
    np.fmax.at(most, numbers, values)
    return most


def _one_hot(indices: np.ndarray, width: int) -> np.ndarray:
    return np.where(np.isnan(indices), np.nan, indices == np.arange(width))
