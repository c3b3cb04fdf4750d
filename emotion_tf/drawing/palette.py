"""A colour for each person's number, and the ink that can be read on it."""

import functools
import itertools

import numpy as np
from PIL import ImageColor

# After Okabe and Ito's, which stay apart for colour-blind eyes; three are darker, to carry white text.
_FIRST = ("#E69F00", "#56B4E9", "#00785A", "#F0E442", "#B43C00", "#E08CBE", "#00469B")
_LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
# Between these luminances, neither black nor white stands out well.
_DARK, _LIGHT = 0.14, 0.33


def colour(number: int) -> str:
    """As "#RRGGBB", for a number from 1. No two of the first thousand are the same."""
    return _FIRST[number - 1] if number <= len(_FIRST) else _colours()[(number - 1) % len(_colours())]


def ink(background: str) -> str:
    return "white" if _light(np.array(ImageColor.getrgb(background))) @ _LUMINANCE < _DARK * 1.3 else "black"


@functools.cache
def _colours() -> list[str]:
    """Each further one is the farthest from all before it."""
    grid = np.array(list(itertools.product(range(0, 256, 17), repeat=3)))
    luminance = _light(grid) @ _LUMINANCE
    legible = ((luminance > 0.04) & (luminance < _DARK)) | ((luminance > _LIGHT) & (luminance < 0.8))
    choices = np.vstack([list(map(ImageColor.getrgb, _FIRST)), grid[legible & (np.ptp(grid, axis=1) > 80)]])
    # Lightness and two opponent axes, in which distance is roughly what the eye sees.
    red, green, blue = np.cbrt(_light(choices) * 0.7 + 0.3 * (_light(choices) @ _LUMINANCE)[:, None]).T
    places = np.column_stack(
        [np.cbrt(_light(choices) @ _LUMINANCE), 0.6 * (red - green), 0.25 * (red + green - 2 * blue)]
    )
    found, distance = [], np.full(len(choices), np.inf)
    for count in range(1000):
        index = count if count < len(_FIRST) else distance.argmax()
        distance = np.minimum(distance, np.linalg.norm(places - places[index], axis=1))
        found.append("#{:02X}{:02X}{:02X}".format(*choices[index]))
    return found


def _light(srgb: np.ndarray) -> np.ndarray:
    return np.where(srgb <= 10, srgb / 255 / 12.92, ((srgb / 255 + 0.055) / 1.055) ** 2.4)
