"""A label table: a row for each picture, with its path and its labels."""

import collections
import math
import os
from pathlib import Path

import numpy as np

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind
from emotion_tf.tfrecords import columns, sheet, splits, votes
from emotion_tf.tfrecords.listing import Example, Listing, PersonBox
from emotion_tf.tfrecords.options import TableOptions
from emotion_tf.tfrecords.sheet import Column

_BOX = ("x1", "y1", "x2", "y2")
_NOT_LABELS = ("id", "index", "unnamed:_0", "width", "height", "url", "notes", "note", "comment", "comments")


def read(table: Path, options: TableOptions) -> Listing:
    found, root = sheet.read(table), Path(options.pictures or table.parent)
    unread = dict(found.columns)

    def take(header: str) -> Column:
        if (name := sheet.column_name(header)) not in unread:
            problem = "is named twice" if name in found.columns else "is not there"
            raise EmotionError(f"column {header!r} {problem}: {table} has {', '.join(found.columns)}")
        return unread.pop(name)

    ignored = [take(header) for header in options.ignore_columns]
    kinds = {Kind.CLASS: options.class_columns, Kind.MULTILABEL: options.multilabel_columns}
    kinds[Kind.NUMBER] = options.number_columns
    stated = [(take(header), kind) for kind, headers in kinds.items() for header in headers]
    voted, ranked = ([take(header) for header in named] for named in (options.vote_columns, options.ranked_columns))
    box = [columns.numbers(take(h)) for h in options.box_columns or (_BOX if set(_BOX) <= set(unread) else ())]
    ignored += [take(name) for name in labels.PRETEXT if box and name in unread]
    group = take(options.group_column or "group") if options.group_column or "group" in unread else None
    paths = take(options.path_column or _path_column(table, unread))
    split_header = options.split_column or next(filter(lambda name: _holds_splits(unread[name]), unread), None)
    split = take(split_header) if split_header else None
    ignored += [take(name) for name in list(unread) if name in _NOT_LABELS or not any(columns.filled(unread[name]))]

    if stated or voted or ranked:
        ignored += [take(name) for name in list(unread)]
    amounts = [c for c in unread.values() if c.name not in labels.DIMENSIONS and columns.holds_numbers(c)]
    if not all(map(columns.holds_ticks, amounts)) and votes.add_up(np.stack(list(map(columns.numbers, amounts)), 1)):
        voted = [take(column.name) for column in amounts]
    labelled = ([votes.as_votes(voted)] if voted else []) + ([votes.as_ranked(ranked)] if ranked else [])
    labelled += _read_labels(stated, list(unread.values()), options.rating_scale)
    if len({own.target.name for own in labelled}) < len(labelled):
        raise EmotionError("two sets of columns are read as one target, 'emotion' or 'emotions': ignore one of them")
    if not labelled:
        raise EmotionError(f"expected a column of labels in {table}; it has {', '.join(found.columns)}")

    examples = []
    skipped: collections.Counter[str] = collections.Counter()
    for row, path in enumerate(paths.cells):
        row_labels = {own.target.name: tuple(own.values[row].tolist()) for own in labelled}
        shares = {own.target.name: tuple(own.votes[row].tolist()) for own in labelled if own.votes is not None}
        person = PersonBox(tuple(float(side[row]) for side in box)) if box else None
        if not path:
            skipped["no path"] += 1
        elif person and any(map(math.isnan, person.box)):
            skipped["no box"] += 1
        elif all(math.isnan(value) for label in row_labels.values() for value in label):
            skipped["no label"] += 1
        else:
            if not os.path.exists(root / path):
                path = path.replace("\\", "/")  # As typed on Windows.
            group_name = labels.fold(group.cells[row]) if group else None
            examples.append(
                Example(path, row_labels, _split_of(split, row) if split else None, group_name, person, votes=shares)
            )

    notes = [f"{paths.name}: paths, relative to {root}"]
    notes += [f"{column.name}: {role}" for column, role in ((split, "the split"), (group, "groups")) if column]
    notes += [_describe(own.target, own.values) for own in labelled]
    notes += [f"{column.name}: ignored" for column in ignored]
    return Listing(root, tuple(own.target for own in labelled), examples, skipped, notes)


def _path_column(table: Path, unread: dict[str, Column]) -> str:
    def holds_paths(column: Column) -> bool:
        cells = [cell for cell in column.cells if cell][:50]
        return sum(sheet.names_a_picture(cell, table.parent) for cell in cells) > len(cells) / 2

    names = [name for name, column in unread.items() if name not in _NOT_LABELS and holds_paths(column)]
    names = names or [name for name in unread if name in sheet.PATH_HEADERS]
    if len(names) != 1:
        raise EmotionError(
            f"expected one column of picture paths in {table}; found {', '.join(names) or 'none'}. "
            "Name it with --path_column"
        )
    return names[0]


def _holds_splits(column: Column) -> bool:
    cells = [cell for cell in column.cells if cell]
    return column.name == "split" or (bool(cells) and all(map(splits.split_named, cells)))


def _split_of(column: Column, row: int) -> str | None:
    cell = column.cells[row]
    if cell and not splits.split_named(cell):
        raise EmotionError(
            f"column {column.name!r}, line {column.lines[row]}: expected train, val or test; got {cell!r}"
        )
    return splits.split_named(cell)


def _read_labels(
    stated: list[tuple[Column, Kind]], others: list[Column], scale: tuple[float, float] | None
) -> list[columns.Labelled]:
    ticks = [column for column, kind in stated if kind is Kind.MULTILABEL and columns.holds_ticks(column)]
    unstated_ticks = list(filter(columns.holds_ticks, others))
    if len(ticks + unstated_ticks) > 1:  # One alone is just a class with two values.
        ticks += unstated_ticks
    kinds = [(column, kind) for column, kind in stated if column not in ticks]
    kinds += [(column, columns.guess_kind(column)) for column in others if column not in ticks]

    labelled = [columns.as_ticks(ticks)] if ticks else []
    for column, kind in kinds:
        if kind is Kind.NUMBER:
            rating = column.name in labels.DIMENSIONS
            labelled.append(columns.as_numbers(column, scale if rating else None))
        else:
            labelled.append(columns.as_class(column) if kind is Kind.CLASS else columns.as_lists(column))
    return labelled


def _describe(target: labels.Target, values: np.ndarray) -> str:
    present = [label[0] for label in values if not all(map(math.isnan, label))]
    if target.kind is Kind.NUMBER:
        units = "mapped onto 1 to 10" if target.bounds else "kept in these units"
        reading = f"numbers from {min(present, default=0):.4g} to {max(present, default=0):.4g}, {units}"
    else:
        count = "one class" if target.kind is Kind.CLASS else "several classes"
        shown = ", ".join(target.classes[:12]) + (", ..." if len(target.classes) > 12 else "")
        reading = f"{count} of {len(target.classes)} ({shown})"
    return f"{target.name}: {reading}; {len(values) - len(present)} missing"
