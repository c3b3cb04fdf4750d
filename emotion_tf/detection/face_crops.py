"""A detected face as pixels: an upright portrait in colour, or the grey square of MBN's paper."""

import math

import cv2
import numpy as np
from PIL import Image

from emotion_tf.framing import FACE_SIDE, PORTRAIT_SIDE

# Where YuNet puts things on RAF-DB's crops, as medians of 300, in sides from the centre. Points are x + iy.
_EYES_AND_MOUTH = np.array([-0.221 - 0.167j, 0.221 - 0.167j, -0.185 + 0.24j, 0.185 + 0.24j])
_BOX_CENTRE, _BOX_SIDE = -0.03j, 1.14
# Landmarks crowd together in a profile, so they may correct the box's scale by this factor only.
_MAX_CORRECTION = 1.08
# A square of this side still covers a portrait after any turn.
_TURNING_SIDE = 2 * math.ceil(PORTRAIT_SIDE / math.sqrt(2))
_SHARPEN = np.array([[0, -1, 0], [-1, 8, -1], [0, -1, 0]], np.float32) / 4
_DENOISE_STRENGTH = 3


def portrait(image: Image.Image, box: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The face upright and framed as in RAF-DB, black past the picture's edge.

    `landmarks` are YuNet's: the eyes, the nose and the mouth's corners, each pair from the picture's left.
    """
    points, template = landmarks[[0, 1, 3, 4]] @ [1, 1j], _EYES_AND_MOUTH - _EYES_AND_MOUTH.mean()
    fit = np.vdot(template, points) / np.vdot(template, template)  # The least-squares turn and scale.
    by_box = (box[2:] - box[:2]).max() / _BOX_SIDE
    side, angle = np.clip(abs(fit), by_box / _MAX_CORRECTION, by_box * _MAX_CORRECTION), np.angle(fit)
    # A profile's landmarks lie at its edge, so the box has an equal say in the centre.
    middles = points.mean() + (box[:2] + box[2:]) @ [1, 1j] / 2
    centre = (middles - (_EYES_AND_MOUTH.mean() + _BOX_CENTRE) * side * np.exp(1j * angle)) / 2

    reach = side * _TURNING_SIDE / PORTRAIT_SIDE
    corner = np.array([centre.real, centre.imag]) - reach / 2
    start = np.floor(corner)
    around = image.crop((*start, *np.ceil(corner + reach) + 1)).convert("RGB")
    window = (*corner - start, *corner - start + reach)
    scaled = around.resize((_TURNING_SIDE, _TURNING_SIDE), Image.Resampling.BICUBIC, window)
    kept = slice((_TURNING_SIDE - PORTRAIT_SIDE) // 2, (_TURNING_SIDE + PORTRAIT_SIDE) // 2)
    return np.asarray(scaled.rotate(math.degrees(angle), Image.Resampling.BICUBIC))[kept, kept].copy()


def square(image: Image.Image, face: np.ndarray) -> np.ndarray:
    """The box widened to a square, padded with black past the picture's edge, in grey at 48 pixels."""
    side = round((face[2:] - face[:2]).max())
    left, top = (round(centre - side / 2) for centre in (face[:2] + face[2:]) / 2)
    grey = cv2.cvtColor(np.asarray(image.crop((left, top, left + side, top + side))), cv2.COLOR_RGB2GRAY)
    filtering = cv2.INTER_AREA if side > FACE_SIDE else cv2.INTER_CUBIC
    return cv2.resize(grey, (FACE_SIDE, FACE_SIDE), interpolation=filtering)


def enhance(face: np.ndarray) -> np.ndarray:
    return cv2.filter2D(cv2.fastNlMeansDenoising(face, None, _DENOISE_STRENGTH, 5, 11), -1, _SHARPEN)
