"""Boxes as (x1, y1, x2, y2), in arrays of any leading shape."""

import numpy as np
from PIL import Image


def area(boxes: np.ndarray) -> np.ndarray:
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 0).prod(axis=-1)


def shared_area(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    corners = np.maximum(first[..., :2], second[..., :2]), np.minimum(first[..., 2:], second[..., 2:])
    return area(np.concatenate(corners, axis=-1))


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shared = shared_area(first, second)
    return shared / np.maximum(area(first) + area(second) - shared, 1e-12)


def as_fractions(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Boxes in a picture's pixels, clipped to it, in the form that holds at any scale."""
    return (boxes / np.tile(size, 2)).clip(0, 1).astype(np.float32)


def in_pixels(fractions: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return fractions * np.tile(size, 2)


def cut_out(image: Image.Image, fractions: np.ndarray) -> Image.Image:
    """The whole pixels nearest to a box, and at least one."""
    box = np.rint(in_pixels(fractions, image.size)).astype(int)
    corner = np.minimum(box[:2], np.array(image.size) - 1)
    left, top, right, bottom = map(int, (*corner, *np.maximum(box[2:], corner + 1)))
    return image.crop((left, top, right, bottom))
