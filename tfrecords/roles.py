"""What each column of a table is for, by the flags or else by its header and its cells."""

import dataclasses
import re
from collections.abc import Callable, Sequence

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.tfrecords import box_columns, columns, sheet, splits
from emotion_tf.tfrecords.finder import Finder
from emotion_tf.tfrecords.guessing import Reading
from emotion_tf.tfrecords.options import TableOptions
from emotion_tf.tfrecords.sheet import Column, Sheet

_NOT_LABELS = (
    *("id", "index", "unnamed:_0", "width", "height", "url", "notes", "note", "comment", "comments"),
    *("annotation_id", "image_id", "task_id", "created_at", "updated_at", "lead_time", "remark", "remarks"),
)
_RATER = re.compile(
    r"(rater|annotator|label+er|coder|judge|worker|participant|respondent|reviewer|user)_?(id|name|email)?"
    r"|(completed|rated|label+ed|annotated)_by"
)
_DAY = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|(\d\d?[ -][a-z]{3,9}[ -]|[a-z]{3,9} \d\d?, )\d{2,4}"
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[+-]\d\d:?\d\d)?"
_TIME = re.compile(rf"({_DAY})(,?[ t]{_CLOCK})?|{_CLOCK}", re.IGNORECASE)
_SAMPLE = 50


@dataclasses.dataclass(frozen=True)
class Roles:
    """`named` are the label columns that flags name. Without any, `unread` are the ones to tell by their cells."""

    split: Column | None
    group: Column | None
    rater: Column | None
    box: Sequence[Column]
    named: Sequence[Reading]
    unread: Sequence[Column]
    ignored: Sequence[str]


def path_column(found: Sheet, finder: Finder, options: TableOptions) -> Column:
    if options.path_column:
        return _column(found, options.path_column)
    ignored = set(map(sheet.column_name, options.ignore_columns))
    given = [column for name, column in found.columns.items() if name not in ignored]

    def holding(is_picture: Callable[[str], bool]) -> list[Column]:
        samples = ((column, column.answers[:: len(column.answers) // _SAMPLE + 1]) for column in given)
        return [column for column, cells in samples if sum(map(is_picture, cells)) > len(cells) / 2]

    if fitting := holding(finder.is_path):
        fitting = [column for column in fitting if column.name not in _NOT_LABELS] or fitting
    else:
        # Where pictures are numbered, a column of ratings fits them too.
        fitting = [column for column in given if column.name in sheet.PATH_HEADERS] or holding(finder.fits)
        fitting = [column for column in fitting if re.search(r"id$|name$", column.name)] or fitting
    if len(fitting) != 1:
        names = ", ".join(column.name for column in fitting) or "none"
        raise EmotionError(f"expected one column of picture paths; found {names}. Name it with --path_column")
    return fitting[0]


def split_column(found: Sheet, options: TableOptions) -> Column | None:
    if options.split_column:
        return _column(found, options.split_column)
    flagged = (*options.ignore_columns, *options.class_columns, *options.multilabel_columns, *options.number_columns)
    free = (column for name, column in found.columns.items() if name not in map(sheet.column_name, flagged))
    return next((c for c in free if c.name == "split" or (c.answers and all(map(splits.split_named, c.answers)))), None)


def assign(found: Sheet, paths: str, options: TableOptions) -> Roles:
    unread = {name: _without(column, options.missing_values) for name, column in found.columns.items() if name != paths}

    def take(header: str) -> Column:
        """`header:name` reads a column under another name."""
        name = sheet.column_name(header)
        old, _, new = (name, "", name) if name in found.columns or ":" not in name else name.rpartition(":")
        if _column(found, old).name not in unread:
            raise EmotionError(f"column {header!r} is named twice")
        return dataclasses.replace(unread.pop(old), name=new)

    ignored = [take(header).name for header in options.ignore_columns]
    named = [
        Reading(flag, list(map(take, headers)))
        for flag in ("vote", "ranked", "class", "multilabel", "number")
        if (headers := getattr(options, f"{flag}_columns"))
    ]
    split = split_column(found, options)
    split = take(split.name) if split and (options.split_column or split.name in unread) else None
    group = take(options.group_column or "group") if options.group_column or "group" in unread else None
    rater = take(name) if (name := options.rater_column or next(filter(_RATER.fullmatch, unread), None)) else None
    box = list(map(take, options.box_columns or box_columns.among(unread)))
    never = (*_NOT_LABELS, *((*labels.PRETEXT, "sex") if box else ()))
    ignored += [take(name).name for name, own in list(unread.items()) if named or name in never or _is_no_label(own)]
    return Roles(split, group, rater, box, named, list(unread.values()), ignored)


def _column(found: Sheet, header: str) -> Column:
    if (name := sheet.column_name(header)) not in found.columns:
        raise EmotionError(f"column {header!r} is not there: the table has {', '.join(found.columns)}")
    return found.columns[name]


def _is_no_label(column: Column) -> bool:
    times = column.name not in labels.DIMENSIONS and all(map(_TIME.fullmatch, column.answers))
    return column.spare or not column.answers or times


def _without(column: Column, missing_values: Sequence[str]) -> Column:
    def key(cell: str) -> float | str:
        return columns.number(cell) if columns.NUMBER.fullmatch(cell) else labels.fold(cell)

    if not (missing := set(map(key, missing_values)) - {"none"}):
        return column
    return dataclasses.replace(column, cells=["NA" if key(cell) in missing else cell for cell in column.cells])
