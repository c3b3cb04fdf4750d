"""A label table: a row for each picture, with its path and its labels."""

import collections
import dataclasses
import math
import os
from pathlib import Path

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind
from emotion_tf.tfrecords import columns, sheet, splits
from emotion_tf.tfrecords.listing import Example, Listing
from emotion_tf.tfrecords.sheet import Column

_NOT_LABELS = ("id", "index", "unnamed:_0", "width", "height", "url", "notes", "note", "comment", "comments")


@dataclasses.dataclass(frozen=True)
class TableOptions:
    """Overrides for how columns are read. Columns that are not named here are told by their contents."""

    path_column: str | None = None
    split_column: str | None = None
    group_column: str | None = None
    class_columns: tuple[str, ...] = ()
    multilabel_columns: tuple[str, ...] = ()
    number_columns: tuple[str, ...] = ()
    ignore_columns: tuple[str, ...] = ()
    rating_scale: tuple[float, float] | None = None


def read(table: Path, options: TableOptions) -> Listing:
    found, root = sheet.read(table), table.parent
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
    group = take(options.group_column or "group") if options.group_column or "group" in unread else None
    paths = take(options.path_column or _path_column(table, unread))
    split_header = options.split_column or next(filter(lambda name: _holds_splits(unread[name]), unread), None)
    split = take(split_header) if split_header else None
    ignored += [take(name) for name in list(unread) if name in _NOT_LABELS or not any(columns.filled(unread[name]))]

    labelled = _read_labels(stated, list(unread.values()), found.separator, options.rating_scale)
    if not labelled:
        raise EmotionError(f"expected a column of labels in {table}; it has {', '.join(found.columns)}")

    examples = []
    skipped: collections.Counter[str] = collections.Counter()
    for row, path in enumerate(paths.cells):
        row_labels = {target.name: values[row] for target, values in labelled}
        if not path:
            skipped["no path"] += 1
        elif all(math.isnan(value) for label in row_labels.values() for value in label):
            skipped["no label"] += 1
        else:
            if not os.path.exists(root / path):
                path = path.replace("\\", "/")  # As typed on Windows.
            group_name = labels.fold(group.cells[row]) if group else None
            examples.append(Example(path, row_labels, _split_of(split, row) if split else None, group_name))

    notes = [f"{paths.name}: paths, relative to {root}"]
    notes += [f"{column.name}: {role}" for column, role in ((split, "the split"), (group, "groups")) if column]
    notes += [_describe(target, values) for target, values in labelled]
    notes += [f"{column.name}: ignored" for column in ignored]
    return Listing(root, tuple(target for target, _ in labelled), examples, skipped, notes)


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
    stated: list[tuple[Column, Kind]], others: list[Column], separator: str, scale: tuple[float, float] | None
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
            labelled.append(columns.as_numbers(column, separator, scale if rating else None))
        else:
            labelled.append(columns.as_class(column) if kind is Kind.CLASS else columns.as_lists(column))
    if len({target.name for target, _ in labelled}) < len(labelled):
        raise EmotionError("the yes-or-no columns are read as 'emotions', as is another column: ignore one of them")
    return labelled


def _describe(target: labels.Target, values: list[tuple[float, ...]]) -> str:
    present = [label[0] for label in values if not all(map(math.isnan, label))]
    if target.kind is Kind.NUMBER:
        units = "mapped onto 1 to 10" if target.bounds else "kept in these units"
        reading = f"numbers from {min(present, default=0):.4g} to {max(present, default=0):.4g}, {units}"
    else:
        count = "one class" if target.kind is Kind.CLASS else "several classes"
        shown = ", ".join(target.classes[:12]) + (", ..." if len(target.classes) > 12 else "")
        reading = f"{count} of {len(target.classes)} ({shown})"
    return f"{target.name}: {reading}; {len(values) - len(present)} missing"
