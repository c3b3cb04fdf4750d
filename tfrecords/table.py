"""A label table: rows that each name a picture, or a person's box in one, and give labels."""

import collections
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind
from emotion_tf.tfrecords import box_columns, columns, guessing, pooling, roles, splits, table_files, votes
from emotion_tf.tfrecords.columns import Labelled
from emotion_tf.tfrecords.finder import Finder, has_picture_suffix
from emotion_tf.tfrecords.guessing import Reading
from emotion_tf.tfrecords.listing import Example, Listing, PersonBox
from emotion_tf.tfrecords.options import TableOptions
from emotion_tf.tfrecords.sheet import Column, Sheet

# Boxes that never exceed this are in fractions of the picture, with some overhang.
_LARGEST_FRACTION = 1.5


def read(source: Path, options: TableOptions) -> Listing:
    finder = Finder(Path(options.pictures or (source if source.is_dir() else source.parent)))
    found = table_files.read(source, finder, options)
    try:
        return _listing(found, finder, options)
    except EmotionError as error:
        raise EmotionError(f"{source}: {error}") from error


def _listing(found: Sheet, finder: Finder, options: TableOptions) -> Listing:
    skipped: collections.Counter[str] = collections.Counter()
    path_column = roles.path_column(found, finder, options)
    paths = _paths(found, path_column, finder, options, skipped)
    found = found.only(list(paths))  # A row of totals must not decide what a column holds.
    given = roles.assign(found, path_column.name, options)
    names, nothing = list(paths.values()), [None] * len(paths)
    stated = _splits(given.split, names) if given.split else nothing
    groups, raters = (
        [c and labels.fold(c) for c in own.filled] if own else nothing for own in (given.group, given.rater)
    )

    subjects = pooling.numbered(zip(names, stated, strict=True))
    if given.box:
        corners = box_columns.corners(given.box, options.box_format)
        subjects = pooling.people(subjects, corners, raters)
    readings = given.named or guessing.readings(given.unread, None if given.rater else subjects.tolist())
    if not (labelled := _labelled(readings, options)):
        raise EmotionError(f"expected a column of labels; it has {', '.join(found.columns)}")
    pooled = [pooling.pool(own, subjects, raters) for own in labelled]
    persons = _persons(pooling.mean_by(subjects, corners)) if given.box else nothing
    group_of = {subject: group for subject, group in zip(subjects.tolist(), groups, strict=True) if group}

    examples = []
    for subject, row in enumerate(np.unique(subjects, return_index=True)[1]):
        values, shares, answers = {}, {}, {}
        for own in pooled:
            name = own.labelled.target.name
            values[name] = tuple(own.labelled.values[subject].tolist())
            if own.labelled.votes is not None:
                shares[name] = tuple(own.labelled.votes[subject].tolist())
            if own.answers:
                answers[name] = own.answers[subject]
        if given.box and not persons[subject]:
            skipped["no box"] += 1
        elif all(np.isnan(label).all() for label in values.values()):
            skipped["no label"] += 1
        else:
            where = stated[row], group_of.get(subject), persons[subject]
            examples.append(Example(names[row], values, *where, votes=shares, answers=answers))
    if not examples:
        raise EmotionError("no row is left: " + ", ".join(f"{count} {reason}" for reason, count in skipped.items()))

    by_name = f"; {finder.found_by_name} found by name" if finder.found_by_name else ""
    notes = [*found.notes, f"{path_column.name}: paths, relative to {finder.root}{by_name}"]
    other_roles = ((given.split, "the split"), (given.group, "groups"), (given.rater, "raters"))
    notes += [f"{column.name}: {role}" for column, role in other_roles if column]
    notes += [f"{', '.join(column.name for column in given.box)}: a person's box"] if given.box else []
    if (count := subjects.max() + 1) < len(subjects):
        notes.append(f"{len(subjects)} rows are pooled into {count} {'people' if given.box else 'pictures'}")
    notes += [_describe(own.labelled) for own in pooled]
    notes += [note for reading in readings for column in reading.columns if (note := _passed_over(column))]
    used = {column for reading in readings for column in reading.columns}
    notes += [f"{name}: ignored" for name in (*given.ignored, *(c.name for c in given.unread if c not in used))]
    return Listing(finder.root, tuple(own.target for own in labelled), examples, skipped, notes)


def _paths(
    found: Sheet, column: Column, finder: Finder, options: TableOptions, skipped: collections.Counter[str]
) -> dict[int, str]:
    """The path in each row that names a picture. One that is not there is counted when pictures are opened."""
    split, find = roles.split_column(found, options), functools.cache(finder.find)
    paths, any_found = {}, False
    for row, cell in enumerate(column.cells):
        path = cell and find(cell, splits.split_named(split.cells[row]) if split else found.split)
        any_found |= bool(path)
        if path or has_picture_suffix(cell):
            paths[row] = path or cell
        else:
            skipped["no such picture" if cell else "no path"] += 1
    if not any_found:
        raise EmotionError(
            f"no picture that column {column.name!r} names is under {finder.root}. Name their folder with --pictures"
        )
    return paths


def _splits(column: Column, paths: Sequence[str]) -> list[str | None]:
    """Each row's split. A row without one follows the other rows of its picture."""
    for row, cell in enumerate(column.filled):
        if cell and not splits.split_named(cell):
            raise EmotionError(f"{column.where(row)}: expected train, val or test; got {cell!r}")
    stated = list(map(splits.split_named, column.cells))
    of_picture = {path: split for path, split in zip(paths, stated, strict=True) if split}
    return [split or of_picture.get(path) for path, split in zip(paths, stated, strict=True)]


def _persons(corners: np.ndarray) -> list[PersonBox | None]:
    in_fractions = bool(np.nan_to_num(corners).max() <= _LARGEST_FRACTION)
    return [
        None if np.isnan(box).any() else PersonBox(tuple(box), in_fractions=in_fractions) for box in corners.tolist()
    ]


def _labelled(readings: Sequence[Reading], options: TableOptions) -> list[Labelled]:
    """Every target, or one error with what is wrong in each."""
    labelled, faults = [], []
    for make in _makers(readings, options):
        try:
            labelled.append(make())
        except EmotionError as error:
            faults.append(str(error))
    names = collections.Counter(own.target.name for own in labelled)
    faults += [
        f"two sets of columns are read as {name!r}: leave one out with --ignore_columns"
        for name, count in names.items()
        if count > 1
    ]
    if faults:
        raise EmotionError("\n  ".join(faults))
    return labelled


def _makers(readings: Sequence[Reading], options: TableOptions) -> Iterator[Callable[[], Labelled]]:
    has_ratings = any(column.name in labels.DIMENSIONS for reading in readings for column in reading.columns)
    for reading in readings:
        if reading.flag in ("vote", "ranked"):
            yield functools.partial(votes.as_votes if reading.flag == "vote" else votes.as_ranked, reading.columns)
            continue
        if ticks := [c for c in reading.columns if reading.flag == "multilabel" and columns.holds_ticks(c)]:
            yield functools.partial(columns.as_ticks, ticks)
        for column in reading.columns:
            if reading.flag == "number":
                scale = options.rating_scale if column.name in labels.DIMENSIONS or not has_ratings else None
                yield functools.partial(columns.as_numbers, column, scale, "none" not in options.missing_values)
            elif column not in ticks:
                yield functools.partial(columns.as_class if reading.flag == "class" else columns.as_lists, column)


def _describe(own: Labelled) -> str:
    target, missing = own.target, np.isnan(own.values).all(axis=1)
    if target.kind is Kind.NUMBER:
        present = own.values[~missing, 0].tolist()
        units = "mapped onto 1 to 10" if target.bounds else "kept in these units"
        reading = f"numbers from {min(present, default=0):.4g} to {max(present, default=0):.4g}, {units}"
    else:
        count = "one class" if target.kind is Kind.CLASS else "several classes"
        shown = ", ".join(target.classes[:12]) + (", ..." if len(target.classes) > 12 else "")
        reading = f"{count} of {len(target.classes)} ({shown})" + (", by votes" if own.votes is not None else "")
    return f"{target.name}: {reading}; {missing.sum()} missing"


def _passed_over(column: Column) -> str:
    words = collections.Counter(
        cell for cell, kept in zip(column.cells, column.filled, strict=True) if cell and not kept
    )
    return f"{column.name}: no answer in " + ", ".join(f"{n} of {word!r}" for word, n in words.items()) if words else ""
