"""Predictions as text: JSON lines, CSV, or a table for people."""

import csv
import dataclasses
import io
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from emotion_tf.inference import schema
from emotion_tf.labels import DIMENSIONS, tidy
from emotion_tf.manifest import Manifest
from emotion_tf.results import Person, Prediction

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_CORNERS = ("x1", "y1", "x2", "y2")


@dataclasses.dataclass(frozen=True)
class Format:
    header: str
    lines: Callable[[Prediction], str]


JSON_LINES = Format("", lambda prediction: json.dumps(prediction.to_dict()) + "\n")


def sample(
    picture: Manifest | None, people: Manifest | None, labels: Sequence[str] | None = None, timed: bool = False
) -> Prediction:
    """A prediction with every field that these models fill, from which the columns are taken."""
    fields = _filled(picture) if picture else {}
    if labels:
        fields |= {"emotion": "", "emotions": None, "scores": dict.fromkeys(filter(None, map(tidy, labels)), 0.0)}
    if people:
        fields |= {"people": [Person([0] * 4, 0, [0] * 4, "", **_filled(people))], "note": ""}
    return Prediction("", 0, 0, timestamp=0.0 if timed else None, error="", **fields)


def _filled(manifest: Manifest) -> dict[str, Any]:
    return schema.fields(manifest, {target.name: np.ones(target.output_width) for target in manifest.targets})


def as_csv(example: Prediction) -> Format:
    """A row for each person, and one for a picture that has none."""
    header = list(_csv_rows(example)[0])
    return Format(_csv_text([header]), lambda found: _csv_text(map(row.get, header) for row in _csv_rows(found)))


def _csv_rows(prediction: Prediction) -> list[dict[str, Any]]:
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


def _csv_text(rows: Iterable[Iterable[object]]) -> str:
    csv.writer(text := io.StringIO()).writerows(map(_csv_cell, row) for row in rows)
    return text.getvalue()


def _csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        value = ";".join(value)
    if isinstance(value, str) and (value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS)):
        return f"'{value}"  # A spreadsheet would run it as a formula.
    return value


def as_table(example: Prediction) -> Format:
    # Rows are printed as they come, so widths are fixed beforehand and the path goes last.
    widths = {name: max(len(name), 4) for name in _table_cells(example)}
    widths |= {name: width for name, width in (("scene", 20), ("emotions", 36), ("time", 8)) if name in widths}
    if "emotion" in widths:
        widths["emotion"] = max(map(len, ["emotion", *(example.scores or ())]))

    def row(cells: Mapping[str, str], path: str) -> str:
        line = "  ".join([*(cells.get(name, "").ljust(width) for name, width in widths.items()), path])
        return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) + "\n"

    def lines(prediction: Prediction) -> str:
        if prediction.error:
            return row({next(iter(widths)): "error"}, f"{prediction.path}: {prediction.error}")
        people = [_person_line(number, person) for number, person in enumerate(prediction.people or (), 1)]
        return "".join([row(_table_cells(prediction), prediction.path or ""), *people])

    return Format(row({name: name for name in widths}, "path"), lines)


def _table_cells(prediction: Prediction) -> dict[str, str]:
    record, cells = prediction.to_dict(), dict[str, str]()
    if prediction.timestamp is not None:
        cells["time"] = f"{prediction.timestamp:.2f}"
    if prediction.emotion is not None and prediction.scores:
        cells |= {"emotion": prediction.emotion, "score": f"{max(prediction.scores.values()):.2f}"}
    if prediction.emotions is not None:
        cells["emotions"] = ", ".join(prediction.emotions)
    if prediction.neutral is not None:
        cells["neutral"] = "yes" if prediction.neutral else "no"
    cells |= {name: f"{record[name]:.1f}" for name in DIMENSIONS if name in record}
    cells |= {name: f"{value:.3g}" for name, value in (prediction.numbers or {}).items()}
    cells |= {name: choice.label for name, choice in (prediction.choices or {}).items()}
    if "scene" in (prediction.attributes or {}):
        cells["scene"] = record["attributes"]["scene"] or "-"
    if prediction.people is not None:
        cells["people"] = str(len(prediction.people))
    return cells


def describe(person: Person) -> list[str]:
    """A person's answer in a few phrases."""
    ratings = [f"{name} {value:.1f}" for name in DIMENSIONS if (value := getattr(person, name)) is not None]
    face = f"face: {person.expression}" if person.expression else ""
    return list(filter(None, (", ".join(person.emotions or ()), ", ".join(ratings), face)))


def _person_line(number: int, person: Person) -> str:
    return f"  person {number} at {','.join(f'{side:g}' for side in person.box)}: {'; '.join(describe(person))}\n"
