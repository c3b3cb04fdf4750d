"""Finds each person's face with YuNet (Wu, Peng and Yu, 2023; MIT)."""

import dataclasses
import functools
import threading
from collections.abc import Callable
from typing import TypeAlias

import cv2
import numpy as np
from PIL import Image

from emotion_tf.cache import downloads
from emotion_tf.detection import face_crops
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
# Below this many pixels of the picture, an expression would be a guess: at 14, most faces read as sad.
_MIN_FACE_PIXELS = 20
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


def finder() -> Callable[[Image.Image, np.ndarray], list[Face | None]] | None:
    """`find` with YuNet, or None with a note on stderr where that cannot be had."""
    try:
        return functools.partial(find, YuNet())
    except EmotionError as error:
        log.warning("No face detector, so people are read from body and context alone. %s", error)
        return None


def find(detect: Detector, image: Image.Image, bodies: np.ndarray) -> list[Face | None]:
    """Each boxed person's face. The likeliest pairs are settled first, and no face goes to two people."""
    in_pixels = boxes.in_pixels(bodies, image.size)
    pairs = [
        (misfit, person, face)
        for person, body in enumerate(in_pixels)
        for face in search(detect, image, body)
        if np.isfinite(misfit := _misfit(face, body))
    ]
    chosen: dict[int, np.ndarray] = {}
    for _, person, face in sorted(pairs, key=lambda pair: pair[0]):
        # Two boxes that are nearly one are the same person twice, and may share.
        rivals = [row[:4] for other, row in chosen.items() if boxes.iou(in_pixels[other], in_pixels[person]) < 0.9]
        if person not in chosen and all(boxes.iou(box, face[:4]) < 0.3 for box in rivals):
            chosen[person] = face
    return [Face.cut(image, chosen[person]) if person in chosen else None for person in range(len(bodies))]


def search(detect: Detector, image: Image.Image, body: np.ndarray) -> np.ndarray:
    margin = _SEARCH_MARGIN * (body[2:] - body[:2])
    corner, end = np.maximum(body[:2] - margin, 0), np.minimum(body[2:] + margin, image.size)
    size = np.maximum(np.rint((end - corner) * _SEARCH_SIDE / (end - corner).max()), 1).astype(int)
    found = detect(np.asarray(image.resize(tuple(size), Image.Resampling.BILINEAR, (*corner, *end))))
    found[:, _COORDINATES] = found[:, _COORDINATES] * np.tile((end - corner) / size, 7) + np.tile(corner, 7)
    return found


def _misfit(face: np.ndarray, body: np.ndarray) -> float:
    """Low for a large face at the top centre of the box; infinite for one that cannot be this person's."""
    (width, height), side = body[2:] - body[:2], (face[2:4] - face[:2]).max()
    drop, share = max(face[1] - body[1], 0) / height, side / max(width, height)
    outside = boxes.shared_area(face[:4], body) < 0.7 * min(boxes.area(face[:4]), boxes.area(body))
    # Someone who lies down may have their face at any height.
    too_low = drop > 0.4 and height > 0.7 * width
    if outside or too_low or share < 0.06 or side < _MIN_FACE_PIXELS:
        return np.inf
    off_centre = abs(face[0] + face[2] - body[0] - body[2]) / (2 * width)
    return 2 * drop + 1.5 * off_centre - 0.5 * np.log(share) - face[4]
