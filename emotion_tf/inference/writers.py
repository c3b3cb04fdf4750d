"""Predictions as JSON lines, CSV or a table for people, written as they come."""

import contextlib
import csv
import dataclasses
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from emotion_tf.errors import EmotionError
from emotion_tf.inference import reading
from emotion_tf.labels import tidy
from emotion_tf.manifest import Manifest
from emotion_tf.results import Prediction

Writer = Callable[[Prediction], object]

STDOUT = "-"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def check_output(output: str | None, overwrite: bool) -> None:
    """Refuses a bad destination before any work is done."""
    if output is None or output == STDOUT:
        return
    if Path(output).suffix.lower() not in (".jsonl", ".csv"):
        raise EmotionError(f"expected an output that ends in .jsonl or .csv, or - for stdout; got {output!r}")
    if Path(output).exists() and not overwrite:
        raise EmotionError(f"{output} already exists: --overwrite replaces it")


@contextlib.contextmanager
def open_writer(
    output: str | None, overwrite: bool, manifest: Manifest, labels: Sequence[str] | None
) -> Iterator[Writer]:
    sample = _sample(manifest, labels)
    if output is None:
        yield _table_writer(sys.stdout, sample)
    elif output == STDOUT:
        yield _json_writer(sys.stdout)
    else:
        path = Path(output)
        path.parent.mkdir(parents=True, exist_ok=True)
        # Line buffering hands each result over whole; surrogateescape keeps file names that are not UTF-8.
        with path.open("w" if overwrite else "x", 1, "utf-8", "surrogateescape", newline="") as file:
            yield _csv_writer(file, sample) if path.suffix.lower() == ".csv" else _json_writer(file)


def _sample(manifest: Manifest, labels: Sequence[str] | None) -> Prediction:
    """A prediction with every field that this model fills, from which the columns are taken."""
    fields = reading.fields(manifest, {target.name: np.ones(target.output_width) for target in manifest.targets})
    if labels:
        fields |= {"emotion": "", "emotions": None, "scores": dict.fromkeys(filter(None, map(tidy, labels)), 0.0)}
    return dataclasses.replace(Prediction("", 0, 0, error=""), **fields)


def _json_writer(file: TextIO) -> Writer:
    return lambda prediction: print(json.dumps(prediction.to_dict()), file=file, flush=True)


def _csv_writer(file: TextIO, sample: Prediction) -> Writer:
    header = list(_flatten(sample.to_dict()))
    rows = csv.writer(file)
    rows.writerow(header)

    def write(prediction: Prediction) -> None:
        cells = _flatten(prediction.to_dict())
        rows.writerow(_csv_cell(cells.get(name)) for name in header)

    return write


def _flatten(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, value in record.items():
        cells |= _flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {f"{prefix}{name}": value}
    return cells


def _csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        value = ";".join(value)
    if isinstance(value, str) and (value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS)):
        return f"'{value}"  # A spreadsheet would run it as a formula.
    return value


def _table_writer(file: TextIO, sample: Prediction) -> Writer:
    # Rows are printed as they come, so widths are fixed beforehand and the path goes last.
    widths = {name: max(len(name), 4) for name in _table_cells(sample)}
    widths |= {name: width for name, width in (("scene", 20), ("emotions", 36)) if name in widths}
    if "emotion" in widths:
        widths["emotion"] = max(map(len, ["emotion", *(sample.scores or ())]))

    def print_row(cells: Mapping[str, str], path: str) -> None:
        line = "  ".join([*(cells.get(name, "").ljust(width) for name, width in widths.items()), path])
        print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line), file=file, flush=True)

    def write(prediction: Prediction) -> None:
        if prediction.error:
            print_row({next(iter(widths)): "error"}, f"{prediction.path}: {prediction.error}")
        else:
            print_row(_table_cells(prediction), prediction.path or "")

    print_row({name: name for name in widths}, "path")
    return write


def _table_cells(prediction: Prediction) -> dict[str, str]:
    record, cells = prediction.to_dict(), dict[str, str]()
    if prediction.emotion is not None and prediction.scores:
        cells |= {"emotion": prediction.emotion, "score": f"{max(prediction.scores.values()):.2f}"}
    if prediction.emotions is not None:
        cells["emotions"] = ", ".join(prediction.emotions)
    if prediction.neutral is not None:
        cells["neutral"] = "yes" if prediction.neutral else "no"
    cells |= {name: f"{record[name]:.1f}" for name in ("valence", "arousal", "dominance") if name in record}
    cells |= {name: f"{value:.3g}" for name, value in (prediction.numbers or {}).items()}
    cells |= {name: choice.label for name, choice in (prediction.choices or {}).items()}
    if "scene" in (prediction.attributes or {}):
        cells["scene"] = record["attributes"]["scene"] or "-"
    return cells
