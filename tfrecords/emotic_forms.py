"""EMOTIC's labels in their three forms: Annotations.mat, the common converter's CSV, and Kaggle's CSV."""

import dataclasses
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.media import images
from emotion_tf.tfrecords import columns, sheet, splits

TELLING_COLUMNS = (("bbox", "categorical_labels"), ("x_min", "arr_name"))


@dataclasses.dataclass(frozen=True)
class StandIn:
    """Kaggle's arrays, and the size of the picture that they were shrunk from."""

    picture: str
    body: str
    size: tuple[int, int]


@dataclasses.dataclass(frozen=True)
class Annotation:
    """One person. `where` names their place in the file; `ratings` are valence, arousal and dominance."""

    where: str
    split: str | None
    folder: str | None
    name: str
    box: tuple[float, ...]
    categories: list[str]
    ratings: tuple[float, ...]
    gender: str
    age: str
    stand_in: StandIn | None = None


def read(file: Path, split: str | None = None) -> list[Annotation]:
    """`split` holds for a CSV file, which does not state its own."""
    return _read_mat(file) if file.suffix.lower() == ".mat" else list(_read_table(file, split))


def _read_mat(file: Path) -> list[Annotation]:
    from scipy import io

    try:
        found = io.loadmat(file, simplify_cells=True)
        people = [
            _from_struct(f"{file}, {split} picture {index + 1}", split, picture, person)
            for split in splits.SPLITS
            for index, picture in enumerate(_many(found.get(split, ())))
            for person in _many(picture["person"])
        ]
    except Exception as error:  # SciPy fails on other files with errors of every type.
        raise EmotionError(f"{file} is damaged, or is not laid out as EMOTIC's annotations: {error!r}") from error
    if not people:
        raise EmotionError(f"expected the arrays train, val and test in {file}; found no person")
    return people


def _many(value: Any) -> list[Any]:
    """MATLAB's list of one loads as its only element."""
    return [value] if isinstance(value, str | Mapping) else list(np.ravel(np.asarray(value, object)))


def _from_struct(where: str, split: str, picture: Mapping[str, Any], person: Mapping[str, Any]) -> Annotation:
    # `image_size` is never read: its fields come in either order, and the picture itself knows better.
    ticked = person.get("combined_categories", person.get("annotations_categories", ()))
    names = [
        name for item in _many(ticked) for name in _many(item["categories"] if isinstance(item, Mapping) else item)
    ]
    rated = _many(person.get("combined_continuous", person.get("annotations_continuous", ())))
    scores = [[value for rater in rated for value in _many(rater[name])] for name in labels.DIMENSIONS]
    gender, age = ("".join(_many(person.get(name, ""))).strip() for name in labels.PRETEXT)
    return Annotation(
        where,
        split,
        str(picture["folder"]),
        str(picture["filename"]),
        tuple(map(float, _many(person["body_bbox"]))),
        [name.strip() for name in names],
        tuple(float(np.mean(values)) if values else math.nan for values in scores),
        gender,
        age,
    )


def _read_table(file: Path, split: str | None) -> Iterator[Annotation]:
    found = sheet.read(file)
    for index, place in enumerate(found.places):
        where, row = f"{file}, {place}", {name: column.cells[index] for name, column in found.columns.items()}
        try:
            fields = _converter_fields(row) if "bbox" in row else _kaggle_fields(row)
            yield Annotation(
                where, split, name=row["filename"], gender=row.get("gender", ""), age=row.get("age", ""), **fields
            )
        except KeyError as error:
            raise EmotionError(f"{file} lacks EMOTIC's column {error}") from error
        except (ValueError, OverflowError) as error:
            raise EmotionError(f"{where}: {error}") from error


def _converter_fields(row: Mapping[str, str]) -> dict[str, Any]:
    box, ratings = (_numbers(row[name]) for name in ("bbox", "continuous_labels"))
    if len(ratings) not in (0, 3):
        raise ValueError(f"expected valence, arousal and dominance; got {row['continuous_labels']}")
    return {
        "folder": row.get("folder", ""),
        "box": box,
        "categories": columns.listed(row["categorical_labels"]),
        "ratings": ratings or (math.nan,) * 3,
    }


def _kaggle_fields(row: Mapping[str, str]) -> dict[str, Any]:
    width, height = (int(_number(row[name])) for name in ("width", "height"))
    if min(width, height) < 1 or width * height > images.MAX_PIXELS:
        raise ValueError(f"{width} by {height} is no picture's size")
    # A slash in a header is often saved as something else.
    ticks = {re.sub("[^a-z]", "", name): cell for name, cell in row.items()}
    return {
        "folder": None,
        "box": tuple(_number(row[name]) for name in ("x_min", "y_min", "x_max", "y_max")),
        "categories": [name for name in labels.CATEGORIES if _number(ticks[name.lower().replace("/", "")]) > 0],
        "ratings": tuple(_number(row[name]) for name in labels.DIMENSIONS),
        "stand_in": StandIn(row["arr_name"], row["crop_name"], (width, height)),
    }


def _numbers(cell: str) -> tuple[float, ...]:
    """A list as Python or NumPy prints it."""
    return tuple(map(_number, re.findall(r"[^\s,;\[\]()]+", re.sub(r"np\.\w+", "", cell))))


def _number(cell: str) -> float:
    return math.nan if cell.lower() in ("", "none", "na") else float(cell.replace(",", "."))
