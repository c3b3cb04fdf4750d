"""Predictions as text: JSON lines, CSV, or a table for people."""

import csv
import dataclasses
import functools
import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from emotion_tf.inference.schema import Field, Form, Schema
from emotion_tf.labels import DIMENSIONS, Kind
from emotion_tf.results import Person, Prediction

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_CORNERS = ("x1", "y1", "x2", "y2")


@dataclasses.dataclass(frozen=True)
class Format:
    header: str
    lines: Callable[[Prediction], str]


JSON_LINES = Format("", lambda prediction: json.dumps(prediction.to_dict()) + "\n")


def as_csv(schema: Schema) -> Format:
    header = columns(schema)
    return Format(csv_text([header]), lambda found: csv_text(map(row.get, header) for row in rows(found)))


def columns(schema: Schema) -> list[str]:
    found = ["path", "width", "height", *["timestamp"] * schema.timed]
    found += [column for field in schema.picture for column in field.columns]
    if schema.person is None:
        return [*found, "error"]
    box, face_box = ([f"{name}.{corner}" for corner in _CORNERS] for name in ("box", "face_box"))
    person = [
        "number",
        *box,
        "box_score",
        *face_box,
        *["track"] * schema.timed,
        *(column for field in schema.person for column in field.columns),
    ]
    return [*found, "note", "error", *(f"person.{column}" for column in person)]


def rows(prediction: Prediction) -> list[dict[str, Any]]:
    """By column: a row for each person, or one for a picture that has none."""
    record = prediction.to_dict()
    people = record.pop("people", None) or [{}]
    for number, person in enumerate(filter(None, people), 1):
        corners = {name: dict(zip(_CORNERS, person[name] or (), strict=False)) for name in ("box", "face_box")}
        people[number - 1] = {"person": {"number": number} | person | corners}
    return [flatten(record | person) for person in people]


def flatten(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, value in record.items():
        cells |= flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {f"{prefix}{name}": value}
    return cells


def csv_text(lines: Iterable[Iterable[object]]) -> str:
    csv.writer(text := io.StringIO()).writerows(map(_csv_cell, row) for row in lines)
    return text.getvalue()


def _csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        value = ";".join(value)
    if isinstance(value, str) and (value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS)):
        return f"'{value}"  # A spreadsheet would run it as a formula.
    return value


def as_table(schema: Schema) -> Format:
    # Rows are printed as they come, so widths are fixed beforehand and the path goes last.
    shown = list(_table_columns(schema))

    def row(cells: Iterable[str], path: str) -> str:
        padded = (cell.ljust(max(column.width, len(column.title))) for cell, column in zip(cells, shown, strict=True))
        return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in "  ".join([*padded, path])) + "\n"

    def lines(prediction: Prediction) -> str:
        if prediction.error:
            return row(["error", *[""] * (len(shown) - 1)], f"{prediction.path}: {prediction.error}")
        record = prediction.to_dict()
        people = [_person_line(number, person) for number, person in enumerate(prediction.people or (), 1)]
        return "".join([row((column.cell(record) for column in shown), prediction.path or ""), *people])

    return Format(row((column.title for column in shown), "path"), lines)


class _TableColumn(NamedTuple):
    title: str
    width: int
    cell: Callable[[dict[str, Any]], str]


def _table_columns(schema: Schema) -> Iterator[_TableColumn]:
    if schema.timed:
        yield _TableColumn("time", 8, lambda record: f"{record['timestamp']:.2f}" if "timestamp" in record else "")
    for field in schema.picture:
        if field.place == ("scores",) and field.target.kind is Kind.CLASS:
            yield _TableColumn("score", 4, lambda record: f"{max(record['scores'].values()):.2f}")
        elif _is_shown(field):
            width = 36 if field.form is Form.PASSED else min(max(map(len, field.classes), default=4), 20)
            yield _TableColumn(field.place[:2][-1], width, functools.partial(_table_cell, field))
    if schema.person is not None:
        yield _TableColumn("people", 4, lambda record: str(len(record["people"])))


def _is_shown(field: Field) -> bool:
    if field.place[0] in ("attributes", "intervals"):
        return field.name == "attributes.scene"
    return field.form not in (Form.SCORES, Form.IS_NEUTRAL)


def _table_cell(field: Field, record: dict[str, Any]) -> str:
    value = field.found_in(record)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.1f}" if field.name in DIMENSIONS else f"{value:.3g}"
    return ", ".join(value) if isinstance(value, list) else value or "-"


def describe(person: Person) -> list[str]:
    """A person's answer in a few phrases."""
    ratings = [f"{name} {value:.1f}" for name in DIMENSIONS if (value := getattr(person, name)) is not None]
    face = f"face: {person.expression}" if person.expression else ""
    ratings += [f"{name} {value:.3g}" for name, value in (person.numbers or {}).items()]
    choices = ", ".join(f"{name}: {choice.label}" for name, choice in (person.choices or {}).items())
    return list(filter(None, (person.emotion or ", ".join(person.emotions or ()), choices, ", ".join(ratings), face)))


def _person_line(number: int, person: Person) -> str:
    box = ",".join(f"{side:g}" for side in person.box)
    return f"  person {person.track or number} at {box}: {'; '.join(describe(person))}\n"
