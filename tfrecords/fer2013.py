"""FER-2013 (Carrier and Courville; Goodfellow et al., 2013), as class folders or as its one CSV file."""

import dataclasses
import io
from pathlib import Path

import numpy as np
from PIL import Image

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.framing import FACE_SIDE
from emotion_tf.labels import Kind, Target
from emotion_tf.tfrecords import folders, sheet, splits
from emotion_tf.tfrecords.listing import Example, Listing, with_classes

_COLUMNS = ("emotion", "pixels")


def looks_like(source: Path) -> bool:
    return bool(_tables(source))


def _tables(source: Path) -> list[Path]:
    """Kaggle's folder has the whole set with its splits in one file, and parts of it again in others."""
    files = (
        [*sorted(source.glob("*.csv")), *sorted(source.glob("[fF][eE][rR]*/*.csv"))] if source.is_dir() else [source]
    )
    tables = [file for file in files if sheet.mentions(file, _COLUMNS) and not sheet.names_pictures(file)]
    return [table for table in tables if sheet.mentions(table, (*_COLUMNS, "usage"))][:1] or tables


def read(source: Path) -> Listing:
    if not (tables := _tables(source)) and source.is_dir():
        return with_classes(folders.read(source), labels.FER_CLASSES, f"FER-2013's <split>/<class>/<file> in {source}")
    file, tables = source if tables[1:] or not tables else tables[0], tables or [source]
    parts = {t.name: dataclasses.replace(sheet.read(t, _COLUMNS), split=splits.split_in(t.stem)) for t in tables}
    found = sheet.joined(parts, f"{source} has several of FER-2013's tables, {', '.join(parts)}: name one").columns
    codes, pixels = (found[name] for name in _COLUMNS)
    usages = next((found[name].cells for name in ("usage", "split") if name in found), [""] * len(codes.cells))
    examples = []
    for place, code, cell, usage in zip(codes.places, codes.cells, pixels.cells, usages, strict=True):
        if code not in map(str, range(len(labels.FER_CLASSES))):
            raise EmotionError(f"{file}, {place}: expected an emotion from 0 to 6; got {code!r}")
        if usage and not splits.split_named(usage):
            raise EmotionError(f"{file}, {place}: expected Training, PublicTest or PrivateTest; got {usage!r}")
        content = _picture(cell, f"{file}, {place}")
        examples.append(Example(place, {"emotion": (float(code),)}, splits.split_named(usage), content=content))
    target = Target("emotion", Kind.CLASS, labels.FER_CLASSES)
    return Listing(tables[0].parent, (target,), examples, notes=[f"from {', '.join(parts)}"])


def _picture(cell: str, where: str) -> bytes:
    try:
        pixels = np.array(list(map(int, cell.split())), np.uint8).reshape(FACE_SIDE, FACE_SIDE)
    except (ValueError, OverflowError) as error:
        raise EmotionError(f"{where}: expected {FACE_SIDE**2} pixels from 0 to 255: {error}") from error
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()
