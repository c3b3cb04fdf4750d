"""Opens a label table in any of its formats, or the tables in a data set's folder."""

import dataclasses
from pathlib import Path

from emotion_tf.errors import EmotionError
from emotion_tf.tfrecords import exports, folders, grids, sheet, splits
from emotion_tf.tfrecords.finder import Finder
from emotion_tf.tfrecords.options import TableOptions
from emotion_tf.tfrecords.sheet import Sheet

_OPENING = 100_000
_LABEL_FOLDERS = ("annotations", "labels")


def looks_like(folder: Path) -> bool:
    """Whether a folder's labels are in tables, since its pictures are not sorted by class."""
    return bool(_tables_in(folder)) and not folders.has_classes(folder)


def read(source: Path, finder: Finder, options: TableOptions) -> Sheet:
    if not source.is_dir():
        return _read_file(source, finder, options)
    if not (tables := _tables_in(source)):
        raise EmotionError(f"expected a table of labels in {source}; found none")
    tables = [table for table in tables if not _is_bare_test_list(table)] or tables
    names = [table.relative_to(source).as_posix() for table in tables]
    several = f"{source} has several tables, {', '.join(names)}: name the one to read"
    if len(tables) > 1 and not all(map(_split_of, tables)):
        raise EmotionError(several)
    found = sheet.joined({name: _read_file(source / name, finder, options) for name in names}, several)
    return found if tables[1:] else dataclasses.replace(found, notes=[f"from {names[0]}", *found.notes])


def _read_file(file: Path, finder: Finder, options: TableOptions) -> Sheet:
    if file.suffix.lower() in grids.WORKBOOK_SUFFIXES:
        found = exports.unpacked(sheet.read_workbook(file, finder, options.sheet))
    elif file.suffix.lower() == ".json":
        found = exports.read_json(file, options.encoding)
    else:
        found = exports.unpacked(sheet.read(file, finder=finder, encoding=options.encoding))
    return dataclasses.replace(found, split=found.split or _split_of(file))


def _split_of(file: Path) -> str | None:
    return splits.split_in(file.stem) or splits.split_named(file.parent.name)


def _is_bare_test_list(table: Path) -> bool:
    """A competition lists its test pictures in a single column, without their labels."""
    text = table.suffix.lower() in (".csv", ".tsv")
    return text and _split_of(table) == splits.TEST and set(",;\t|").isdisjoint(grids.opening(table, _OPENING))


def _tables_in(folder: Path) -> list[Path]:
    inner = [own for own in folder.iterdir() if own.name.lower() in _LABEL_FOLDERS or splits.split_named(own.name)]
    return sorted(file for own in (folder, *inner) if own.is_dir() for file in own.iterdir() if _is_table(file))


def _is_table(file: Path) -> bool:
    # A competition's sample submission has made-up labels, and ~$ marks Excel's lock on a workbook.
    if file.name.startswith((".", "~$")) or "submission" in file.name.lower():
        return False
    if file.suffix.lower() == ".json":
        return any(key in grids.opening(file, _OPENING) for key in ('"annotations"', '"file_name"', '"annotation_id"'))
    return file.suffix.lower() in (".csv", ".tsv", *grids.WORKBOOK_SUFFIXES)
