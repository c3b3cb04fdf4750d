"""MBN's face pipeline in OpenCV, with YuNet (Wu, Peng and Yu, 2023; MIT) as its detector."""

import dataclasses
import functools
import threading
from collections.abc import Callable
from typing import TypeAlias

import cv2
import numpy as np
from PIL import Image

from emotion_tf.cache import downloads
from emotion_tf.errors import EmotionError
from emotion_tf.framing import FACE_SIDE
from emotion_tf.media import boxes
from emotion_tf.system.progress import log

YUNET = downloads.HubFile(
    "opencv/face_detection_yunet",
    "main",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
# From an RGB picture to rows of (x1, y1, x2, y2, confidence).
Detector: TypeAlias = Callable[[np.ndarray], np.ndarray]

_SEARCH_SIDE, _SEARCH_MARGIN, _MIN_CONFIDENCE = 256, 0.08, 0.7
# Below this many pixels of the picture, an expression would be a guess: at 14, most faces read as sad.
_MIN_FACE_PIXELS = 20
_SHARPEN = np.array([[0, -1, 0], [-1, 8, -1], [0, -1, 0]], np.float32) / 4
_DENOISE_STRENGTH = 3


@dataclasses.dataclass(frozen=True)
class Face:
    """`box` is in fractions of the picture. `pixels` are grey, 48 a side."""

    box: np.ndarray
    pixels: np.ndarray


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
        return np.column_stack([rows[:, :2], rows[:, :2] + rows[:, 2:4], rows[:, -1]])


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
        for face in _search(detect, image, body)
        if np.isfinite(misfit := _misfit(face, body))
    ]
    chosen: dict[int, np.ndarray] = {}
    for _, person, face in sorted(pairs, key=lambda pair: pair[0]):
        # Two boxes that are nearly one are the same person twice, and may share.
        rivals = [box for other, box in chosen.items() if boxes.iou(in_pixels[other], in_pixels[person]) < 0.9]
        if person not in chosen and all(boxes.iou(box, face[:4]) < 0.3 for box in rivals):
            chosen[person] = face[:4]
    return [
        Face(boxes.as_fractions(chosen[person], image.size), enhance(square(image, chosen[person])))
        if person in chosen
        else None
        for person in range(len(bodies))
    ]


def _search(detect: Detector, image: Image.Image, body: np.ndarray) -> np.ndarray:
    margin = _SEARCH_MARGIN * (body[2:] - body[:2])
    corner, end = np.maximum(body[:2] - margin, 0), np.minimum(body[2:] + margin, image.size)
    size = np.maximum(np.rint((end - corner) * _SEARCH_SIDE / (end - corner).max()), 1).astype(int)
    found = detect(np.asarray(image.resize(tuple(size), Image.Resampling.BILINEAR, (*corner, *end))))
    found[:, :4] = found[:, :4] * np.tile((end - corner) / size, 2) + np.tile(corner, 2)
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


def square(image: Image.Image, face: np.ndarray) -> np.ndarray:
    """The box widened to a square, padded with black past the picture's edge, in grey at 48 pixels."""
    side = round((face[2:] - face[:2]).max())
    left, top = (round(centre - side / 2) for centre in (face[:2] + face[2:]) / 2)
    grey = cv2.cvtColor(np.asarray(image.crop((left, top, left + side, top + side))), cv2.COLOR_RGB2GRAY)
    filtering = cv2.INTER_AREA if side > FACE_SIDE else cv2.INTER_CUBIC
    return cv2.resize(grey, (FACE_SIDE, FACE_SIDE), interpolation=filtering)


def enhance(face: np.ndarray) -> np.ndarray:
    return cv2.filter2D(cv2.fastNlMeansDenoising(face, None, _DENOISE_STRENGTH, 5, 11), -1, _SHARPEN)
