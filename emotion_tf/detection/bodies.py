"""Finds the people in a picture with DETR. Nothing here needs TensorFlow once the int8 graph is cached."""

import functools
import hashlib
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy
from PIL import Image

from emotion_tf.backbones.spec import Network
from emotion_tf.cache import downloads
from emotion_tf.media import boxes
from emotion_tf.vectors import Vectors

if TYPE_CHECKING:
    import keras

WEIGHTS = downloads.HubFile(
    "facebook/detr-resnet-50",
    "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "model.safetensors",
    "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
)
# Each convolution's lowest and highest output, for int8. `python -m benchmarks.detection ranges` measures them.
RANGES = Path(__file__).with_name("detr_ranges.json")

_CELL, _CELLS, _MAX_ASPECT, _WIDTH = 32, 256, 4, 256
_PERSON = 1
_MIN_SCORE = 0.9
# A box is a second sighting if it overlaps a surer one by this much, or if the smaller is this much inside.
_SAME_IOU, _SAME_INSIDE, _NESTED_IOU = 0.7, 0.9, 0.5
_MIN_SIDE = 0.02


def _build() -> "keras.Model":
    tensors = safetensors.numpy.load_file(WEIGHTS.fetch())
    from emotion_tf.detection import detr

    detr.load_weights(model := detr.network(), tensors)
    return model


def network() -> Network:
    ranges = RANGES.read_bytes()
    identity = f"detr/1/{WEIGHTS.sha256}/{hashlib.sha256(ranges).hexdigest()}"
    return Network(identity, _build, has_fast_path=True, ranges=json.loads(ranges))


def inputs(image: Image.Image) -> Vectors:
    """The picture in about its own shape, at the area of 512 by 512 pixels."""
    aspect = min(max(image.width / image.height, 1 / _MAX_ASPECT), _MAX_ASPECT)
    columns, rows = round(math.sqrt(_CELLS * aspect)), round(math.sqrt(_CELLS / aspect))
    pixels = np.asarray(image.resize((columns * _CELL, rows * _CELL), Image.Resampling.BILINEAR))
    return {"pixels": pixels, "positions": positions(rows, columns)}


@functools.cache
def positions(rows: int, columns: int, width: int = _WIDTH) -> np.ndarray:
    """DETR's sines and cosines of each cell's row, and then of its column."""
    places = (np.indices((rows, columns)).reshape(2, -1).T + 1) / (np.array([rows, columns]) + 1e-6) * 2 * math.pi
    angles = places[..., None] / 10_000 ** (np.arange(width // 4) / (width // 4))
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(rows * columns, width).astype(np.float32)


def read(outputs: Vectors) -> tuple[np.ndarray, np.ndarray]:
    """Each person's box in fractions of the picture, and its score, largest first."""
    logits, (centres, sizes) = outputs["logits"], np.split(outputs["boxes"], 2, axis=1)
    scores = np.exp(logits[:, _PERSON] - np.logaddexp.reduce(logits, axis=1))
    found = np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1)
    kept: list[int] = []
    for index in np.argsort(-scores):
        box, others = found[index], found[kept]
        if scores[index] < _MIN_SCORE or (box[2:] - box[:2]).min() < _MIN_SIDE:
            continue
        overlap = boxes.iou(box, others)
        nested = boxes.shared_area(box, others) > _SAME_INSIDE * np.minimum(boxes.area(box), boxes.area(others))
        if not ((overlap > _SAME_IOU) | (nested & (overlap > _NESTED_IOU))).any():
            kept.append(index)
    kept.sort(key=lambda index: -boxes.area(found[index]))
    return found[kept], scores[kept]
