"""Finds the header and the rows in a CSV or TSV file as spreadsheets save it."""

import csv
import dataclasses
import io
import os
import re
from collections.abc import Sequence
from pathlib import Path

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.media import files

PATH_HEADERS = ("path", "file", "filename", "file_name", "filepath", "file_path", "image", "image_path", "picture")
_SEPARATORS = (",", ";", "\t", "|")
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 50, 100_000

Row = tuple[int, list[str]]


@dataclasses.dataclass(frozen=True)
class Column:
    """`name` is the header in lower case with underscores. `lines` are the cells' lines in the file."""

    name: str
    cells: list[str]
    lines: list[int]
    decimal_comma: bool = False

    def where(self, row: int) -> str:
        return f"column {self.name!r}, line {self.lines[row]}"


@dataclasses.dataclass(frozen=True)
class Sheet:
    columns: dict[str, Column]
    separator: str


def column_name(header: str) -> str:
    return labels.fold(header).replace(" ", "_")


def names_a_picture(cell: str, root: Path) -> bool:
    return cell.lower().endswith(files.PICTURE_SUFFIXES) or os.path.isfile(root / cell)


def mentions(table: Path, names: Sequence[str]) -> bool:
    """Whether a line near the top of a file has all these column names."""
    lines = _opening(table).splitlines()[:_SAMPLE_ROWS]
    return any(set(names) <= set(map(column_name, re.split(r"[^\w ]+", line))) for line in lines)


def names_pictures(table: Path) -> bool:
    return any(suffix in _opening(table) for suffix in files.PICTURE_SUFFIXES)


def _opening(table: Path) -> str:
    if not table.is_file():
        return ""
    with table.open(encoding="utf-8", errors="replace") as file:
        return file.read(_SAMPLE_CHARACTERS).lower()


def read(table: Path, header_has: Sequence[str] = ()) -> Sheet:
    """The header is the row with the names in `header_has`, or else is told by the pictures named below it."""
    try:
        text = table.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise EmotionError(f'{table} is not UTF-8 text: save it from the spreadsheet as "CSV UTF-8"') from error
    separator = max(_SEPARATORS, key=lambda candidate: _fit(text, candidate, table.parent, header_has))
    try:
        rows = _rows(text, separator, strict=True)
    except csv.Error as error:
        raise EmotionError(f"{table} is not a well-formed table ({error}): check its quotes") from error
    start = _header_position(rows, table.parent, header_has)
    if start is None:
        wanted = (
            f"with {' and '.join(header_has)}"
            if header_has
            else "such as `path,emotion`, above rows that name pictures"
        )
        raise EmotionError(f"expected {table} to have a header row, {wanted}")
    header = rows[start][1]
    body = [(line, cells) for line, cells in rows[start + 1 :] if cells != header]
    width = max(index for index, cell in enumerate(header) if cell) + 1
    for line, cells in body:
        if any(cells[width:]):
            raise EmotionError(
                f"{table}, line {line}: expected {width} cells, as in the header; got {cells}. "
                f"A cell that holds {separator!r} needs quotes"
            )
    lines = [line for line, _ in body]
    columns: dict[str, Column] = {}
    for index, name in enumerate(map(column_name, header)):
        if name in columns:
            raise EmotionError(f"{table} has two columns named {name!r}")
        if name:
            columns[name] = Column(
                name, [cells[index] if index < len(cells) else "" for _, cells in body], lines, separator == ";"
            )
    return Sheet(columns, separator)


def _rows(text: str, separator: str, strict: bool) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    return [(reader.line_num, cells) for row in reader if any(cells := [cell.strip() for cell in row])]


def _fit(text: str, separator: str, root: Path, header_has: Sequence[str]) -> tuple[bool, int, int]:
    """Ranks a separator by whether it yields a header, and by the paths that it cuts out whole."""
    rows = _rows(text[:_SAMPLE_CHARACTERS], separator, strict=False)[:_SAMPLE_ROWS]
    cells = [cell for _, row in rows if len(row) > 1 for cell in row]
    return (
        _header_position(rows, root, header_has) is not None,
        sum(os.path.isfile(root / cell) for cell in cells),
        sum(names_a_picture(cell, root) for cell in cells),
    )


def _header_position(rows: list[Row], root: Path, header_has: Sequence[str]) -> int | None:
    """Of the rows above the first picture, the one that names a path column, else the fullest."""
    if header_has:
        named = (set(header_has) <= set(map(column_name, cells)) for _, cells in rows[:_SAMPLE_ROWS])
        return next((position for position, found in enumerate(named) if found), None)
    with_picture = (
        position
        for position, (_, cells) in enumerate(rows)
        if sum(map(bool, cells)) > 1 and any(names_a_picture(cell, root) for cell in cells)
    )
    ranks = [
        (any(column_name(cell) in PATH_HEADERS for cell in cells), filled, position)
        for position, (_, cells) in enumerate(rows[: next(with_picture, 0)])
        if (filled := sum(map(bool, cells))) > 1
    ]
    return max(ranks)[-1] if ranks else None
