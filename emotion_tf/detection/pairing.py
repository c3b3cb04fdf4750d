"""Decides which face is whose, from boxes alone. All are in pixels; a face's row goes on to its confidence."""

from typing import NamedTuple

import numpy as np

from emotion_tf.media import boxes

# Two boxes hold one person if they overlap this much; or if one is this much inside the other, and both are headed by
# one face.
_SAME_IOU, _SAME_INSIDE = 0.9, 0.85
# A face heads a box if it is this near the middle, in the box's widths, and this near the top, in its own heights.
_MAX_OFF_CENTRE, _MAX_HEADROOM = 0.25, 1.0


class Pair(NamedTuple):
    """`face` counts among the faces. `repeats` says that an earlier box holds the same person."""

    face: int | None
    repeats: bool = False


def pair(faces: np.ndarray, bodies: np.ndarray) -> list[Pair]:
    """For each body. The likeliest pairs are settled first, and no face goes to two people."""
    misfits = np.array([[_misfit(face, body) for face in faces] for body in bodies]).reshape(len(bodies), len(faces))
    firsts = _first_sightings(faces, bodies, misfits)
    chosen: dict[int, int] = {}
    for body, face in sorted(np.argwhere(np.isfinite(misfits)).tolist(), key=lambda each: misfits[tuple(each)]):
        if firsts[body] not in chosen and face not in chosen.values():
            chosen[firsts[body]] = face
    return [Pair(chosen.get(first), first != body) for body, first in enumerate(firsts)]


def _first_sightings(faces: np.ndarray, bodies: np.ndarray, misfits: np.ndarray) -> list[int]:
    """For each box, the earliest one that holds its person."""
    heads = np.full(len(bodies), -1)
    for index in np.flatnonzero(np.isfinite(misfits).any(axis=1)).tolist():
        face, body = faces[best := misfits[index].argmin()], bodies[index]
        if _off_centre(face, body) < _MAX_OFF_CENTRE and face[1] - body[1] < _MAX_HEADROOM * (face[3] - face[1]):
            heads[index] = best
    firsts: list[int] = []
    for index, body in enumerate(bodies):
        one_head = (heads[:index] == heads[index]) & (heads[index] >= 0)
        same = (boxes.iou(body, bodies[:index]) >= _SAME_IOU) | (
            one_head & (inside(body, bodies[:index]) > _SAME_INSIDE)
        )
        firsts.append(firsts[same.argmax()] if same.any() else index)
    return firsts


def inside(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The share of the smaller box that lies in the larger."""
    return boxes.shared_area(first, second) / np.maximum(np.minimum(boxes.area(first), boxes.area(second)), 1e-12)


def _misfit(face: np.ndarray, body: np.ndarray) -> float:
    """Low for a large face at the top centre of the box; infinite for one that cannot be this person's."""
    (width, height), side = body[2:] - body[:2], (face[2:4] - face[:2]).max()
    drop, share = max(face[1] - body[1], 0) / height, side / max(width, height)
    # Someone who lies down may have their face at any height.
    too_low = drop > 0.4 and height > 0.7 * width
    if inside(face[:4], body) < 0.7 or too_low or not 0.06 <= share < 2:
        return np.inf
    return 2 * drop + 1.5 * _off_centre(face, body) - 0.5 * np.log(min(share, 1)) - face[4]


def _off_centre(face: np.ndarray, body: np.ndarray) -> float:
    return abs(face[0] + face[2] - body[0] - body[2]) / (2 * (body[2] - body[0]))
