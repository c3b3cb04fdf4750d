"""Finds the header and the rows in a table as spreadsheets save it."""

import csv
import dataclasses
import functools
import io
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind
from emotion_tf.media import files
from emotion_tf.tfrecords import grids, splits
from emotion_tf.tfrecords.finder import Finder
from emotion_tf.tfrecords.grids import Row

PATH_HEADERS = ("path", "file", "filename", "file_name", "filepath", "file_path", "image", "image_path", "picture")
_SEPARATORS = (",", ";", "\t", "|")
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 200, 100_000
# The words for no answer, and the errors of spreadsheets in their several languages.
_NO_LABEL = re.compile(r"|n/?a|n\.a|<na>|nan|null|[-?\u2013\u2014]|#[^\s#]+[!?]|#n/?[avd]|#{3,}|err:\d+")
# A minus is an answer in a column that has a plus, as is NA, negative affect, beside PA.
_OPPOSITES = {"-": {"+", "++", "--", "+/-"}, "\u2013": {"+", "++"}, "na": {"pa"}}


@dataclasses.dataclass(frozen=True, eq=False)
class Column:
    """`name` is the header in lower case with underscores. `places` say where each cell is in the file.

    `kind` is set where the file states it. A `spare` column is no label unless a flag says so.
    """

    name: str
    cells: list[str]
    places: list[str]
    decimal_comma: bool = False
    kind: Kind | None = None
    spare: bool = False

    def where(self, row: int) -> str:
        return f"column {self.name!r}, {self.places[row]}"

    @functools.cached_property
    def filled(self) -> list[str | None]:
        """The cells, with None for each that says nothing."""
        folded = {cell: labels.fold(cell) for cell in set(self.cells)}
        answers = {word for word, opposites in _OPPOSITES.items() if not opposites.isdisjoint(folded.values())}
        empty = {cell for cell, word in folded.items() if _NO_LABEL.fullmatch(word) and word not in answers}
        return [None if cell in empty else cell for cell in self.cells]

    @functools.cached_property
    def answers(self) -> list[str]:
        return list(filter(None, self.filled))


@dataclasses.dataclass(frozen=True)
class Sheet:
    """`split` is the one that the name of the file or worksheet tells."""

    columns: dict[str, Column]
    notes: Sequence[str] = ()
    split: str | None = None

    @property
    def places(self) -> list[str]:
        return next(iter(self.columns.values())).places

    def only(self, rows: Sequence[int]) -> "Sheet":
        places = self.places
        places = [places[row] for row in rows]
        columns = {
            name: dataclasses.replace(column, cells=[column.cells[row] for row in rows], places=places)
            for name, column in self.columns.items()
        }
        return dataclasses.replace(self, columns=columns)


def column_name(header: str) -> str:
    return labels.fold(header).replace(" ", "_")


def mentions(table: Path, names: Sequence[str]) -> bool:
    """Whether a line near the top of a file has all these column names."""
    lines = grids.opening(table, _SAMPLE_CHARACTERS).splitlines()[:_SAMPLE_ROWS]
    return any(set(names) <= set(map(column_name, re.split(r"[^\w ]+", line))) for line in lines)


def names_pictures(table: Path) -> bool:
    opening = grids.opening(table, _SAMPLE_CHARACTERS)
    return any(suffix in opening for suffix in files.PICTURE_SUFFIXES)


def read(
    table: Path, header_has: Sequence[str] = (), finder: Finder | None = None, encoding: str | None = None
) -> Sheet:
    """The header is the row with the names in `header_has`, or else is told by the pictures named below it."""
    text, finder = grids.text_of(table, encoding), finder or Finder(table.parent)
    try:
        samples = {each: _rows(text[:_SAMPLE_CHARACTERS], each, strict=False)[:_SAMPLE_ROWS] for each in _SEPARATORS}
        for is_picture in (finder.is_path, finder.fits):
            fits = {each: _fit(sample, is_picture, header_has) for each, sample in samples.items()}
            if max(fits.values())[0]:
                break
        separator = max(fits, key=fits.__getitem__)
        rows = _rows(text, separator, strict=True)
    except csv.Error as error:
        raise EmotionError(f"{table} is not a well-formed table ({error}): check its quotes") from error
    if (start := _header_position(rows, is_picture, header_has)) is None:
        raise _no_header(table, header_has)
    width = max(index for index, cell in enumerate(rows[start][1]) if cell) + 1
    for line, cells in rows[start + 1 :]:
        if any(cells[width:]):
            raise EmotionError(
                f"{table}, line {line}: expected {width} cells, as in the header; got {cells}. "
                f"A cell that holds {separator!r} needs quotes"
            )
    # Semicolons between cells are how spreadsheets save where the comma is the decimal mark.
    return Sheet(_columns(table, rows[start:], "line", decimal_comma=separator == ";"))


def read_workbook(file: Path, finder: Finder, named: str | None) -> Sheet:
    """The worksheet that names pictures, or those that are named for the splits."""
    grid = grids.worksheets(file)
    if named and not (grid := {name: rows for name, rows in grid.items() if labels.fold(name) == labels.fold(named)}):
        raise EmotionError(f"{file} has no visible sheet named {named!r}")
    for is_picture in (finder.is_path, finder.fits):
        if found := {
            name: Sheet(_columns(file, rows[start:], "row"), [f"the sheet {name}"], splits.split_in(name))
            for name, rows in grid.items()
            if (start := _header_position(rows, is_picture, ())) is not None
        }:
            return joined(found, f"{file} has several sheets of pictures, {', '.join(found)}: choose one with --sheet")
    raise _no_header(file, ())


def joined(parts: Mapping[str, Sheet], otherwise: str) -> Sheet:
    """One sheet from one for each split. A test sheet with fewer columns is a competition's, without its labels."""
    if len(parts) == 1:
        return next(iter(parts.values()))
    named = [part.split for part in parts.values()]
    if None in named or len(set(named)) < len(named):
        raise EmotionError(otherwise)
    widest = max(parts.values(), key=lambda part: len(part.columns)).columns
    bare = [name for name, part in parts.items() if part.split == splits.TEST and part.columns.keys() < widest.keys()]
    kept = {name: part for name, part in parts.items() if name not in bare}
    if any(part.columns.keys() != widest.keys() for part in kept.values()):
        raise EmotionError(otherwise)
    notes = [
        f"from {', '.join(kept)}",
        *(f"{name}: left out, since it lacks columns that the others have" for name in bare),
    ]
    if len(kept) == 1:
        return dataclasses.replace(next(iter(kept.values())), notes=notes)
    places = [f"{place} of {name}" for name, part in kept.items() for place in part.places]
    columns = {"split": Column("split", [str(part.split) for part in kept.values() for _ in part.places], places)}
    for name, column in widest.items():
        cells = [cell for part in kept.values() for cell in part.columns[name].cells]
        columns[name] = dataclasses.replace(column, cells=cells, places=places)
    return Sheet(columns, notes)


def _no_header(table: Path, header_has: Sequence[str]) -> EmotionError:
    wanted = (
        f"with {' and '.join(header_has)}" if header_has else "such as `path,emotion`, above rows that name pictures"
    )
    return EmotionError(f"expected {table} to have a header row, {wanted}")


def _columns(table: Path, rows: list[Row], unit: str, decimal_comma: bool = False) -> dict[str, Column]:
    header = rows[0][1]
    body = [(line, cells) for line, cells in rows[1:] if cells != header]
    places = [f"{unit} {line}" for line, _ in body]
    columns: dict[str, Column] = {}
    for index, name in enumerate(map(column_name, header)):
        if name in columns:
            raise EmotionError(f"{table} has two columns named {name!r}")
        cells = [cells[index] if index < len(cells) else "" for _, cells in body]
        if name or any(cells):
            column = Column(name or f"column_{index + 1}", cells, places, decimal_comma, spare=not name)
            columns[column.name] = column
    return columns


def _rows(text: str, separator: str, strict: bool) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=strict)
    return [(reader.line_num, cells) for row in reader if any(cells := [cell.strip() for cell in row])]


def _fit(rows: list[Row], is_picture: Callable[[str], bool], header_has: Sequence[str]) -> tuple[bool, int, int]:
    """Ranks a separator by whether it yields a header, by the paths that it cuts out whole, and by even rows."""
    if (start := _header_position(rows, is_picture, header_has)) is None:
        return False, 0, 0
    body = [cells for _, cells in rows[start + 1 :] if len(cells) > 1]
    whole = [cell for cells in body for cell in cells if not header_has and set(cell).isdisjoint(_SEPARATORS)]
    return True, sum(map(is_picture, whole)), sum(len(cells) == len(rows[start][1]) for cells in body)


def _header_position(rows: list[Row], is_picture: Callable[[str], bool], header_has: Sequence[str]) -> int | None:
    """Of the rows above the first picture, the one that names a path column, else the fullest."""
    rows = rows[:_SAMPLE_ROWS]
    if header_has:
        named = (set(header_has) <= set(map(column_name, cells)) for _, cells in rows)
        return next((position for position, found in enumerate(named) if found), None)
    names_paths = [any(column_name(cell) in PATH_HEADERS for cell in cells) for _, cells in rows]
    with_picture = (
        position
        for position, (_, cells) in enumerate(rows)
        if not names_paths[position] and sum(map(bool, cells)) > 1 and any(map(is_picture, cells))
    )
    ranks = [
        (names_paths[position], filled, position)
        for position, (_, cells) in enumerate(rows[: next(with_picture, 0)])
        # pandas leaves the header of its index empty.
        if (filled := sum(map(bool, cells))) > 1 or (len(cells) == 2 and not cells[0])
    ]
    return max(ranks)[-1] if ranks else None
