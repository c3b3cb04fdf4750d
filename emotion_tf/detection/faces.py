"""Finds each person's face with YuNet (Wu, Peng and Yu, 2023; MIT)."""

import dataclasses
import functools
import threading
from collections.abc import Callable
from typing import TypeAlias

import cv2
import numpy as np
from PIL import Image, ImageOps

from emotion_tf.cache import downloads
from emotion_tf.detection import face_crops, pairing
from emotion_tf.errors import EmotionError
from emotion_tf.media import boxes
from emotion_tf.system.progress import log

YUNET = downloads.HubFile(
    "opencv/face_detection_yunet",
    "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    optional=True,
)
# From an RGB picture to rows of (x1, y1, x2, y2, confidence), and then x and y of the five landmarks.
Detector: TypeAlias = Callable[[np.ndarray], np.ndarray]

_SEARCH_SIDE, _SEARCH_MARGIN, _MIN_CONFIDENCE = 256, 0.08, 0.7
# A face with a box of this many pixels is read right six times in ten: see docs/face_model.md.
_MIN_FACE_PIXELS = 14
_BORDER, _SAME_INSIDE = 40, 0.6
_COORDINATES = np.arange(15) != 4


@dataclasses.dataclass(frozen=True)
class Face:
    """`box` is in fractions of the picture. `portrait` is upright and in colour; `thumbnail` is neither."""

    box: np.ndarray
    portrait: np.ndarray
    thumbnail: np.ndarray

    @classmethod
    def cut(cls, image: Image.Image, row: np.ndarray) -> "Face":
        """From one of a detector's rows, in this picture's pixels."""
        box, landmarks = row[:4], row[5:].reshape(5, 2)
        crops = face_crops.portrait(image, box, landmarks), face_crops.square(image, box)
        return cls(boxes.as_fractions(box, image.size), *crops)

    @functools.cached_property
    def pixels(self) -> np.ndarray:
        """What MBN's paper gives its face networks: grey, 48 a side, denoised and sharpened."""
        return face_crops.enhance(self.thumbnail)


class YuNet:
    def __init__(self) -> None:
        model = np.frombuffer(YUNET.fetch().read_bytes(), np.uint8)
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        size = (_SEARCH_SIDE, _SEARCH_SIDE)
        self._network = cv2.FaceDetectorYN.create("onnx", model, np.empty(0, np.uint8), size, _MIN_CONFIDENCE)
        self._lock = threading.Lock()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        # One size for every crop spares OpenCV planning the network anew.
        canvas = np.zeros((_SEARCH_SIDE, _SEARCH_SIDE, 3), np.uint8)
        canvas[: pixels.shape[0], : pixels.shape[1]] = pixels[..., ::-1]
        with self._lock:
            _, rows = self._network.detect(canvas)
        rows = np.empty((0, 15)) if rows is None else np.asarray(rows, float)
        return np.column_stack([rows[:, :2], rows[:, :2] + rows[:, 2:4], rows[:, -1], rows[:, 4:-1]])


def detector() -> Detector | None:
    """YuNet, or None with a note on stderr where that cannot be had."""
    try:
        return YuNet()
    except EmotionError as error:
        log.warning("No face detector, so people are read from body and context alone. %s", error)
        return None


def finder() -> Callable[[Image.Image, np.ndarray], list[Face | None]] | None:
    """`find` with the `detector`, if there is one."""
    return functools.partial(find, detect) if (detect := detector()) else None


def find(detect: Detector, image: Image.Image, bodies: np.ndarray) -> list[Face | None]:
    """The face in each box, given in fractions. Two boxes on one person share theirs."""
    in_pixels = boxes.in_pixels(bodies, image.size)
    rows = around(detect, image, in_pixels)
    return [None if face is None else readable(image, rows[face]) for face, _ in pairing.pair(rows, in_pixels)]


def readable(image: Image.Image, row: np.ndarray) -> Face | None:
    return Face.cut(image, row) if (row[2:4] - row[:2]).max() >= _MIN_FACE_PIXELS else None


def around(detect: Detector, image: Image.Image, regions: np.ndarray) -> np.ndarray:
    """The faces in these regions, each once, surest first. Each region is enlarged, which finds its small faces."""
    rows = np.vstack([np.empty((0, len(_COORDINATES))), *(search(detect, image, region) for region in regions)])
    rows = rows[np.argsort(-rows[:, 4], kind="stable")]
    kept: list[int] = []
    for index, row in enumerate(rows):
        if not (pairing.inside(row[:4], rows[kept, :4]) > _SAME_INSIDE).any():
            kept.append(index)
    return rows[kept]


def search(detect: Detector, image: Image.Image, region: np.ndarray) -> np.ndarray:
    """The detector's rows for one region, in the picture's pixels."""
    margin = _SEARCH_MARGIN * (region[2:] - region[:2])
    corner, end = np.maximum(region[:2] - margin, 0), np.minimum(region[2:] + margin, image.size)
    # YuNet misses a face that fills its view, so a tight crop is tried again with black around it.
    for border in (0, _BORDER) if (end - corner).prod() > 0.8 * image.width * image.height else (0,):
        size = np.maximum(np.rint((end - corner) * (_SEARCH_SIDE - 2 * border) / (end - corner).max()), 1).astype(int)
        seen = image.resize(tuple(size), Image.Resampling.BILINEAR, (*corner, *end))
        if len(found := detect(np.asarray(ImageOps.expand(seen, border)))):
            break
    found[:, _COORDINATES] = (found[:, _COORDINATES] - border) * np.tile((end - corner) / size, 7) + np.tile(corner, 7)
    return found
