"""FER-2013 (Carrier and Courville; Goodfellow et al., 2013), as class folders or as its one CSV file."""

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
    return source.is_file() and sheet.mentions(source, _COLUMNS) and not sheet.names_pictures(source)


def read(source: Path) -> Listing:
    tables = [path for path in (sorted(source.glob("*.csv")) if source.is_dir() else [source]) if looks_like(path)]
    if source.is_dir() and len(tables) != 1:
        return with_classes(folders.read(source), labels.FER_CLASSES, f"FER-2013's <split>/<class>/<file> in {source}")
    file = tables[0] if tables else source
    found = sheet.read(file, _COLUMNS).columns
    codes, pixels = (found[name] for name in _COLUMNS)
    usages = found["usage"].cells if "usage" in found else [""] * len(codes.cells)
    examples = []
    for line, code, cell, usage in zip(codes.lines, codes.cells, pixels.cells, usages, strict=True):
        if code not in map(str, range(len(labels.FER_CLASSES))):
            raise EmotionError(f"{file}, line {line}: expected an emotion from 0 to 6; got {code!r}")
        if usage and not splits.split_named(usage):
            raise EmotionError(f"{file}, line {line}: expected Training, PublicTest or PrivateTest; got {usage!r}")
        content = _picture(cell, f"{file}, line {line}")
        examples.append(
            Example(f"line {line}", {"emotion": (float(code),)}, splits.split_named(usage), content=content)
        )
    return Listing(file.parent, (Target("emotion", Kind.CLASS, labels.FER_CLASSES),), examples)


def _picture(cell: str, where: str) -> bytes:
    try:
        pixels = np.array(list(map(int, cell.split())), np.uint8).reshape(FACE_SIDE, FACE_SIDE)
    except (ValueError, OverflowError) as error:
        raise EmotionError(f"{where}: expected {FACE_SIDE**2} pixels from 0 to 255: {error}") from error
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()
