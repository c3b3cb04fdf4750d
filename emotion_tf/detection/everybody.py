"""Everybody in a picture, once: the bodies that were detected, less second sightings, and the faces without one."""

import dataclasses

import numpy as np
from PIL import Image

from emotion_tf.detection import faces, pairing
from emotion_tf.media import boxes

# A face must be surer to make a person than to join one, since dolls, posters and pets have faces too.
_MIN_LONE_CONFIDENCE = 0.85
# Head and shoulders, from the face's centre in its own heights. What is below them may be hidden.
_BUST = np.array([-1.1, -0.8, 1.1, 2.0])


@dataclasses.dataclass(frozen=True)
class Somebody:
    """`box` is in fractions of the picture. `score` is the confidence in the body, or in a face without one."""

    box: np.ndarray
    score: float
    face: faces.Face | None


def find(detect: faces.Detector | None, image: Image.Image, bodies: np.ndarray, scores: np.ndarray) -> list[Somebody]:
    """From what `bodies.read` gives, largest first. Without a face detector, the bodies stay as they are."""
    if detect is None:
        return [Somebody(box, float(score), None) for box, score in zip(bodies, scores, strict=True)]
    surest = np.argsort(-scores, kind="stable")
    bodies, scores, in_pixels = bodies[surest], scores[surest], boxes.in_pixels(bodies[surest], image.size)
    rows = faces.around(detect, image, np.vstack([in_pixels, [0, 0, *image.size]]))
    pairs = pairing.pair(rows, in_pixels)
    found = [
        Somebody(box, float(score), None if face is None else faces.readable(image, rows[face]))
        for box, score, (face, repeats) in zip(bodies, scores, pairs, strict=True)
        if not repeats
    ]
    # A face inside a body that has none may be its own after all, as when someone bends down.
    faceless = in_pixels[[each.face is None for each in pairs]]
    for row in np.delete(rows, [each.face for each in pairs if each.face is not None], axis=0):
        if not (pairing.inside(row[:4], faceless) > 0.9).any() and (somebody := _from_face(detect, image, row)):
            found.append(somebody)
    return sorted(found, key=lambda somebody: -boxes.area(somebody.box))


def _from_face(detect: faces.Detector, image: Image.Image, row: np.ndarray) -> Somebody | None:
    """A second look, from closer, confirms the face and places its landmarks better."""
    bust = np.tile((row[:2] + row[2:4]) / 2, 2) + _BUST * (row[2:4] - row[:2]).max()
    box = boxes.as_fractions(bust, image.size)
    again = faces.search(detect, image, boxes.in_pixels(box, image.size))
    again = again[(boxes.iou(again[:, :4], row[:4]) > 0.4) & (again[:, 4] >= _MIN_LONE_CONFIDENCE)]
    face = faces.readable(image, again[0]) if len(again) else None
    return Somebody(box, float(again[0, 4]), face) if face else None
