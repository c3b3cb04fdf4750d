"""Follows people through one video, by how they look and where they are heading. It recognises nobody."""

import collections
import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import optimize

from emotion_tf.detection import camera
from emotion_tf.media import boxes

MEMORY_SECONDS = 5.0
_KEPT_LOOKS, _SECONDS_BETWEEN_LOOKS = 6, 0.5
# Evidence is in rough log odds that a sighting is a track's person: a slope, from the likeness that tells nothing.
_FEATURE_SLOPE, _FEATURE_LEVEL = 30, 0.87
_COLOUR_SLOPE, _COLOUR_LEVEL = 12, 0.52
# How far people stray from their course, in their own size: at once, as boxes jitter, and in a second.
_JITTER, _STRAYING = 0.15, 0.45
_SIZE_JITTER, _SIZE_STRAYING = 0.15, 0.15
# Someone in the last frame is likely to be in this one. After a second's absence, more proof is needed.
_PRESENT, _ABSENT = 1.6, 0.5
_WORST_PLACE, _OVERLAP_DISCOUNT = -6.0, 0.9


@dataclasses.dataclass(frozen=True)
class _Sighting:
    """`centre` and `size` are in widths of the frame. `clear` is the share of the box that no other overlaps."""

    time: float
    centre: np.ndarray
    size: np.ndarray
    colours: np.ndarray
    features: np.ndarray | None
    clear: float


class _Track:
    def __init__(self, number: int, first: _Sighting) -> None:
        self.number, self.last, self.centre, self._velocity = number, first, first.centre, np.zeros(2)
        self._looks = collections.deque([first], _KEPT_LOOKS)
        self._has_moved = False

    def evidence(self, seen: _Sighting, absence: float) -> float:
        by_looks = max(_alike(look, seen) for look in self._looks)
        # An overlapped box shows someone else too, so its looks count for less, and least of all against it.
        overlapped = 1 - min(seen.clear, max(look.clear for look in self._looks))
        by_looks *= 1 - overlapped * (_OVERLAP_DISCOUNT if by_looks < 0 else _OVERLAP_DISCOUNT / 2)
        return (
            float(np.interp(absence, (0, 1), (_PRESENT, _ABSENT))) + max(self._by_place(seen), _WORST_PLACE) + by_looks
        )

    def _by_place(self, seen: _Sighting) -> float:
        seconds, reach = seen.time - self.last.time, np.sqrt(np.prod(self.last.size))
        spread = _JITTER + _STRAYING * seconds**0.7
        # They may have gone on, or stopped. The tails are heavy, since some turn back or break into a run.
        misses = np.linalg.norm(seen.centre - self.centre - np.outer([1, 0], self._velocity * seconds), axis=1)
        place = np.log([0.75, 0.25] @ (1 + (misses / reach / spread) ** 2) ** -1.5) - np.log(spread)
        growth = np.log(seen.size / self.last.size) * [0.5, 1] / (_SIZE_JITTER + _SIZE_STRAYING * seconds)
        return float(place - np.log1p(np.mean(growth**2)))

    def add(self, seen: _Sighting) -> None:
        if (seconds := seen.time - self.last.time) > 0:
            weight = 1 - np.exp(-seconds / 0.5) if self._has_moved else min(seconds / 0.5, 1)
            self._velocity += weight * ((seen.centre - self.centre) / seconds - self._velocity)
        newest = self._looks[-1]
        if seen.time - newest.time >= _SECONDS_BETWEEN_LOOKS and seen.clear >= min(newest.clear, 0.7) - 0.1:
            self._looks.append(seen)
        self.last, self.centre, self._has_moved = seen, seen.centre, True


def _alike(first: _Sighting, second: _Sighting) -> float:
    by_colour = _COLOUR_SLOPE * (float(camera.shared(first.colours, second.colours)) - _COLOUR_LEVEL)
    if first.features is None or second.features is None:
        return 1.5 * by_colour
    return by_colour + _FEATURE_SLOPE * (float(first.features @ second.features) - _FEATURE_LEVEL)


class Tracker:
    """Call it with each scored frame of one video, in order. No number is given to a second track."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._numbers = itertools.count(1)
        self._view: camera.View | None = None
        self._time = 0.0

    def __call__(
        self,
        timestamp: float,
        frame: Image.Image,
        people: Sequence[np.ndarray] | np.ndarray,
        features: Sequence[np.ndarray | None] | None = None,
    ) -> list[int]:
        """Each person's track. `people` are boxes in fractions, and `features` their bodies' SigLIP embeddings."""
        people = np.reshape(people, (-1, 4))
        view = camera.View(frame, people)
        # However seldom frames are scored, those of the last one are remembered.
        self._tracks = [x for x in self._tracks if x.last.time >= min(timestamp - MEMORY_SECONDS, self._time)]
        if self._tracks and self._view:
            self._follow_camera(camera.motion(self._view, view), view)
        absences = {track: self._time - track.last.time for track in self._tracks}
        self._view, self._time = view, timestamp

        seen = [
            _sighting(timestamp, view, people, index, None if features is None else features[index])
            for index in range(len(people))
        ]
        evidence = np.reshape(
            [track.evidence(x, absences[track]) for x in seen for track in self._tracks], (len(seen), len(absences))
        )
        pairs = zip(*optimize.linear_sum_assignment(evidence.clip(min=0), maximize=True), strict=True)
        tracks = {person: self._tracks[track] for person, track in pairs if evidence[person, track] > 0}
        for person, sighting in enumerate(seen):
            if person in tracks:
                tracks[person].add(sighting)
            else:
                tracks[person] = _Track(next(self._numbers), sighting)
                self._tracks.append(tracks[person])
        return [tracks[person].number for person in range(len(seen))]

    def _follow_camera(self, motion: np.ndarray | None, view: camera.View) -> None:
        if motion is None:
            self._tracks = []
            return
        shape = np.array(view.size) / view.size[0]
        for track in self._tracks:
            track.centre = motion @ [*(track.centre / shape), 1] * shape


def _sighting(time: float, view: camera.View, people: np.ndarray, index: int, features: np.ndarray | None) -> _Sighting:
    box = boxes.in_pixels(people[index], view.size)
    size = np.maximum(box[2:] - box[:2], 1)
    # The middle of the upper half and of the lower, where there is least background.
    halves = [np.tile(box[:2], 2) + np.tile(size, 2) * part for part in ([0.2, 0.05, 0.8, 0.5], [0.2, 0.5, 0.8, 0.95])]
    corners = np.minimum(halves, np.tile(view.size, 2) - 1).astype(int)
    colours = [camera.colours(view.pixels[top : bottom + 1, left : right + 1]) for left, top, right, bottom in corners]
    overlap = boxes.shared_area(people[index], np.delete(people, index, axis=0)).max(initial=0)
    return _Sighting(
        time,
        (box[:2] + box[2:]) / 2 / view.size[0],
        size / view.size[0],
        np.concatenate(colours) / 2,
        None if features is None else features / np.linalg.norm(features),
        float(1 - overlap / max(boxes.area(people[index]), 1e-9)),
    )
