"""What the camera did between two frames: it stood still, it moved, or the video cut to another shot."""

import functools

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

from emotion_tf.media import boxes

_SIDE, _KEYPOINTS, _MIN_MATCHES = 384, 600, 10
# With less background than this in both frames, the people have to stand in for it.
_MIN_BACKGROUND = 0.15
# A frame is as before if this share of it is within so many grey levels, once exposure is evened out.
_STILL_SHARE, _STILL_LEVELS, _MAX_EXPOSURE_CHANGE = 0.7, 10, 1.3
_MAX_ZOOM = 1.6
# The colour that two frames of one shot share: where keypoints show a move, and where they show nothing.
_COLOUR_IF_MOVED, _COLOUR_ALONE = 0.45, 0.78
STILL = np.eye(2, 3)


class View:
    """A frame, reduced. `people` are boxes in fractions."""

    def __init__(self, frame: Image.Image, people: np.ndarray) -> None:
        size = [max(round(side * _SIDE / max(frame.size)), 8) for side in frame.size]
        self.pixels = np.asarray(frame.resize((size[0], size[1]), Image.Resampling.BOX))
        self.size, self.background = (size[0], size[1]), np.ones(self.pixels.shape[:2], bool)
        for left, top, right, bottom in boxes.in_pixels(people, self.size).round().astype(int):
            self.background[top:bottom, left:right] = False
        # Black bars round the picture would make any two shots look alike.
        lit = self.pixels.max(axis=-1) > 16
        self.shown = lit.any(axis=0) & lit.any(axis=1)[:, None] if lit.any() else ~lit
        self.background &= self.shown

    @functools.cached_property
    def keypoints(self) -> tuple[np.ndarray, np.ndarray | None]:
        finder = cv2.ORB.create(_KEYPOINTS, nlevels=4, edgeThreshold=16, patchSize=21, fastThreshold=8)
        where = self.background if self.background.mean() > _MIN_BACKGROUND else self.shown
        found, descriptors = finder.detectAndCompute(cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY), where.astype("u1"))
        return np.array([point.pt for point in found], np.float32), descriptors


def motion(before: View, after: View) -> np.ndarray | None:
    """The affine map from places in one frame to the next, in fractions. None at a cut."""
    if before.size != after.size:
        return None
    compared = before.background & after.background
    if compared.mean() < _MIN_BACKGROUND:
        compared = before.shown | after.shown
    first, second = before.pixels[compared], after.pixels[compared]
    colour, moved = shared(colours(first), colours(second)), _by_keypoints(before, after)
    if colour > _COLOUR_IF_MOVED and moved is not None and not _is_at_rest(moved):
        return moved
    # Blur, or a bare wall, leaves no keypoints to follow.
    return STILL if colour > _COLOUR_ALONE or _unchanged(first, second) > _STILL_SHARE else None


def _is_at_rest(moved: np.ndarray) -> bool:
    """Keypoints at rest prove nothing: a logo or a subtitle stays through a cut."""
    return bool(np.abs(moved - STILL).max() < 0.01)


def _unchanged(first: np.ndarray, second: np.ndarray) -> float:
    gain = np.clip((second.mean() + 1) / (first.mean() + 1), 1 / _MAX_EXPOSURE_CHANGE, _MAX_EXPOSURE_CHANGE)
    return float((np.abs(first * gain - second).max(axis=-1) < _STILL_LEVELS).mean())


def _by_keypoints(before: View, after: View) -> np.ndarray | None:
    (old, old_descriptors), (new, new_descriptors) = before.keypoints, after.keypoints
    if old_descriptors is None or new_descriptors is None:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(old_descriptors, new_descriptors)
    if len(matches) < _MIN_MATCHES:
        return None
    starts, ends = old[[match.queryIdx for match in matches]], new[[match.trainIdx for match in matches]]
    affine, agreeing = cv2.estimateAffinePartial2D(starts, ends)
    if affine is None or agreeing.sum() < _MIN_MATCHES or not 1 / _MAX_ZOOM < affine[0, 0] < _MAX_ZOOM:
        return None
    return np.asarray(affine) * [*after.size, 1] / np.array(after.size)[:, None]


def colours(pixels: np.ndarray) -> np.ndarray:
    """The shares of brightness and two hues' bins, blurred so that a little more light changes little."""
    converted = cv2.cvtColor(np.ascontiguousarray(pixels).reshape(-1, 1, 3), cv2.COLOR_RGB2YCrCb)[:, 0]
    bins = np.column_stack([converted[:, 0] // 24, (converted[:, 1:].clip(68, 187) - 68) // 6])
    counts = np.bincount(np.ravel_multi_index(tuple(bins.T), (11, 20, 20)), minlength=4400).reshape(11, 20, 20)
    smooth = ndimage.gaussian_filter(counts.astype(np.float32), 0.6)
    return smooth.ravel() / smooth.sum()


def shared(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How much two sets of shares overlap, from 0 to 1."""
    return np.minimum(first, second).sum(axis=-1)
