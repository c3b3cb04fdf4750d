"""Label Studio's and COCO's files as sheets, with a row for each rater's picture or person."""

import ast
import collections
import dataclasses
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind
from emotion_tf.tfrecords import grids, sheet
from emotion_tf.tfrecords.sheet import Column, Sheet

CORNERS = ("x1", "y1", "x2", "y2")
_STUDIO_COLUMNS = {"annotation_id", "annotator"}
_STUDIO_ANSWERS = ("choices", "rectanglelabels", "labels", "rating", "number")
_COCO_FIELDS = (
    *("id", "image_id", "category_id", "bbox", "area", "segmentation", "iscrowd", "ignore", "attributes", "score"),
    *("keypoints", "num_keypoints", "occluded", "rotation", "track_id", "keyframe"),
)

# Where in the file, and a value for each column.
Entry = tuple[str, dict[str, Any]]
# The name of one of Label Studio's questions, and its answer as the JSON export has it under `value`.
Result = tuple[str, Mapping[str, Any]]


def read_json(file: Path, encoding: str | None) -> Sheet:
    try:
        found = json.loads(grids.text_of(file, encoding))
        if "images" in found and "annotations" in found:
            return _from_coco(found)
        if all("data" in task for task in found):
            return _from_tasks(found)
        return unpacked(_sheet([(f"entry {number}", dict(entry)) for number, entry in enumerate(found, 1)]))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise EmotionError(
            f"expected Label Studio's or COCO's JSON, or a list of rows, in {file}: {error!r}"
        ) from error


def _from_coco(found: Mapping[str, Any]) -> Sheet:
    paths = {image["id"]: image["file_name"] for image in found["images"]}
    categories = {category["id"]: category["name"] for category in found.get("categories", ())}
    entries = []
    for number, annotation in enumerate(found["annotations"], 1):
        fields = {name: value for name, value in annotation.items() if not isinstance(value, Mapping)}
        fields |= annotation.get("attributes") or {}
        row = {name: value for name, value in fields.items() if name not in _COCO_FIELDS}
        row |= {"path": paths[annotation["image_id"]], "category": categories and categories[annotation["category_id"]]}
        if annotation.get("bbox"):
            left, top, width, height = map(float, annotation["bbox"])
            row |= dict(zip(CORNERS, (left, top, left + width, top + height), strict=True))
        if not annotation.get("iscrowd"):
            entries.append((f"annotation {number}", row))
    # Where people are one category among things, their labels are in their attributes.
    entries = [entry for entry in entries if str(entry[1]["category"]).lower() == "person"] or entries
    note = f"COCO's JSON: {len(entries)} of {len(found['annotations'])} annotations, without crowds or other objects"
    spare = _constant(entries, ["category"])
    if not spare and not any("emotion" in row for _, row in entries):
        for _, row in entries:
            row["emotion"] = row.pop("category")
        return _sheet(entries, {"emotion": Kind.CLASS}, notes=[note])
    return _sheet(entries, spare=spare, notes=[note])


def _from_tasks(tasks: Sequence[Mapping[str, Any]]) -> Sheet:
    """Predictions, drafts and skipped tasks are no labels."""
    annotations = []
    for number, task in enumerate(tasks, 1):
        done = [own for own in task.get("annotations") or task.get("completions") or () if not own.get("was_cancelled")]
        for own in done or [{"result": []}]:
            rater = own.get("completed_by")
            given = task["data"] | {"annotator": rater.get("id") if isinstance(rater, Mapping) else rater}
            results = [(result["from_name"], result | result["value"]) for result in own["result"] if "value" in result]
            annotations.append((f"task {number}", given, results))
    return _from_results(annotations, spare=[name for task in tasks for name in task["data"]])


def unpacked(found: Sheet) -> Sheet:
    """Label Studio's CSV and JSON-MIN have a row for each annotation, with any answer but one choice as JSON."""
    if not found.columns.keys() >= _STUDIO_COLUMNS:
        return found
    packed = {name: list(map(_parsed, column.cells)) for name, column in found.columns.items()}
    packed = {name: values for name, values in packed.items() if any(values)}
    by_region = {name for name, values in packed.items() if max(map(len, values)) > 1}
    annotations = []
    for row, place in enumerate(found.places):
        given = {name: column.cells[row] for name, column in found.columns.items() if name not in packed}
        cells = {
            name: values[row] or list(filter(None, [found.columns[name].cells[row]])) for name, values in packed.items()
        }
        regions = list(
            {_corners(v): v for values in cells.values() for v in values if isinstance(v, dict) and "x" in v}.values()
        )
        results: list[Result] = []
        for name, values in cells.items():
            for index, value in enumerate(values):
                if not isinstance(value, dict) and name in by_region and regions:
                    if len(values) != len(regions):
                        raise EmotionError(f"{place} does not say which box each {name!r} is for: export it as JSON")
                    where = {key: own for key, own in regions[index].items() if key not in _STUDIO_ANSWERS}
                    results.append((name, where | {"choices": [value]}))
                else:
                    results.append((name, value if isinstance(value, dict) else {"choices": values}))
        annotations.append((place, given, results))
    return _from_results(annotations, spare=["agreement"])


def _parsed(cell: str) -> list[Any]:
    if cell.startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):  # Older releases print Python.
            try:
                return value if isinstance(value := parse(cell), list) else [value]
            except (ValueError, SyntaxError, TypeError, RecursionError):
                continue
    return []


def _from_results(annotations: Sequence[tuple[str, dict[str, Any], list[Result]]], spare: list[str]) -> Sheet:
    entries, kinds, of_people = list[Entry](), dict[str, Kind](), set[str]()
    for place, given, results in annotations:
        regions: dict[tuple[float, ...], dict[str, Any]] = collections.defaultdict(dict)
        for name, value in results:
            region = regions[_corners(value) if "width" in value else ()]
            if (answer := next((value[key] for key in _STUDIO_ANSWERS if key in value), None)) is not None:
                kind = Kind.NUMBER if not isinstance(answer, list) else Kind.MULTILABEL if answer[1:] else Kind.CLASS
                kinds[name] = Kind.MULTILABEL if kinds.get(name) is Kind.MULTILABEL else kind
                region[name] = answer
                of_people.update([name] if "width" in value else [])
        whole = given | regions.pop((), {})
        entries += [(place, whole | own | dict(zip(CORNERS, box, strict=True))) for box, own in regions.items()]
        entries += [] if regions else [(place, whole)]
    constant = _constant(entries, sorted(of_people))
    # What was said of the whole picture is not said of each person, where they have labels of their own.
    of_pictures = kinds.keys() - of_people if of_people - set(constant) else set()
    return _sheet(entries, kinds, [*(set(spare) - kinds.keys()), *constant, *of_pictures], ["Label Studio's export"])


def _corners(value: Mapping[str, Any]) -> tuple[float, ...]:
    """The upright box around a rectangle, in fractions. It comes in percent, and is turned about its first corner."""
    size = np.array([value.get("original_width") or 1, value.get("original_height") or 1])
    start, sides = (np.array([value[x], value[y]]) * size / 100 for x, y in (("x", "y"), ("width", "height")))
    cos, sin = (of(math.radians(value.get("rotation") or 0)) for of in (math.cos, math.sin))
    points = (start + (np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * sides) @ [[cos, sin], [-sin, cos]]) / size
    return tuple(np.concatenate([points.min(axis=0), points.max(axis=0)]).clip(0, 1).round(6).tolist())


def _constant(entries: Sequence[Entry], names: Sequence[str]) -> list[str]:
    """Those that only say what a box is around, such as `person`."""
    kinds_of_box = {"", "person", "people", "human", "face", "body", "head"}
    return [name for name in names if {_cell(row.get(name)).strip('["]').lower() for _, row in entries} <= kinds_of_box]


def _sheet(
    entries: Sequence[Entry], kinds: Mapping[str, Kind] = {}, spare: Sequence[str] = (), notes: Sequence[str] = ()
) -> Sheet:
    if not entries:
        raise ValueError("it has no annotation")
    places = [place for place, _ in entries]

    def columns() -> Iterator[Column]:
        for name in dict.fromkeys(name for _, row in entries for name in row):
            cells = [_cell(row.get(name)) for _, row in entries]
            column = Column(sheet.column_name(name), cells, places, kind=kinds.get(name))
            yield dataclasses.replace(column, spare=name in spare)

    return Sheet({column.name: column for column in columns()}, notes)


def _cell(value: Any) -> str:
    if value is None or value in ([], {}):
        return ""
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
