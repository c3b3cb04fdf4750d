"""Rows of records as a table's cells: where each comes from, and its labels in words."""

import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emotion_tf.data.rows import Rows
from emotion_tf.inference import formats
from emotion_tf.labels import Kind, Target
from emotion_tf.system import atomic

# A person's box, in shares of the picture's width and height.
_SIDES = ("left", "top", "right", "bottom")


def places(parts: Sequence[Rows]) -> list[dict[str, Any]]:
    """Each kept row's `path` and `split`. A person also has a number within the picture, and a box."""
    found = []
    for part in filter(len, parts):
        paths, boxes = part.paths[part.kept], part.boxes[part.kept]
        for path, box, place in zip(paths, boxes.tolist(), part.places[part.kept].tolist(), strict=True):
            person = {"person": place + 1} | {side: round(share, 4) for side, share in zip(_SIDES, box, strict=True)}
            whole = os.path.join(part.records.root, name := os.fsdecode(path))
            where = {"path": whole if os.path.exists(whole) else name, "split": part.split}
            found.append(where | person if part.records.people else where)
    return found


def value(target: Target, row: np.ndarray) -> str | list[str] | float | None:
    """From shares or chances, the leading class; from ticks, the classes that hold; or a number."""
    if np.isnan(row).all():
        return None
    if target.kind is Kind.CLASS:
        return target.answers[np.nanargmax(row)]
    if target.kind is Kind.MULTILABEL:
        return list(itertools.compress(target.classes, row >= 0.5))
    return float(f"{row[0]:.7g}")  # All the digits that a label keeps.


def spoken(cell: str | list[str] | float) -> str:
    if isinstance(cell, list):
        return ", ".join(cell) or "none"
    return cell if isinstance(cell, str) else f"{cell:.4g}"


def save(table: Sequence[Mapping[str, Any]], output: Path) -> None:
    """As CSV, in which users' names stay text."""
    header = list(dict.fromkeys(itertools.chain.from_iterable(table)))
    text = formats.csv_text([header, *(map(row.get, header) for row in table)])
    with atomic.staged(output) as scratch:
        scratch.write_bytes(text.encode(errors="surrogateescape"))  # Keeps file names that are not UTF-8.
