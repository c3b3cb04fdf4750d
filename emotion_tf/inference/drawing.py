"""Pictures of predictions: the photo with its answer, and heat maps beside it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from emotion_tf import atomic, images
from emotion_tf.errors import EmotionError
from emotion_tf.inference.predictor import Predictor
from emotion_tf.results import Prediction

if TYPE_CHECKING:
    from emotion_tf.inference.explainer import Heat

_PANEL_SIDE, _MIN_PANEL_WIDTH, _CAPTION_HEIGHT, _GAP = 448, 300, 30, 4
_MAX_NAME_BYTES = 255


def destinations(folder: Path, arguments: Sequence[str], pictures: Sequence[str], overwrite: bool) -> dict[str, Path]:
    """Where each picture's drawing goes: at its own path below the folder that the arguments share."""
    roots = [os.path.abspath(path if os.path.isdir(path) else os.path.dirname(path)) for path in arguments]
    shared = os.path.commonpath(roots)
    # The whole name is kept, so that a.png and a.jpg do not collide.
    found = {path: folder / f"{os.path.relpath(os.path.abspath(path), shared)}.jpg" for path in pictures}
    inputs = set(map(os.path.realpath, pictures))
    for target in found.values():
        if len(os.fsencode(target.name)) > _MAX_NAME_BYTES:
            raise EmotionError(f"the drawing's name would be too long: {target}")
        if os.path.realpath(target) in inputs:
            raise EmotionError(f"the drawing {target} would replace one of the pictures: choose another folder")
        if target.exists() and not overwrite:
            raise EmotionError(f"{target} already exists: --overwrite replaces it")
    return found


class Artist:
    def __init__(self, predictor: Predictor, explain: bool, words: Sequence[str] | None) -> None:
        self._framing, self._explainer = predictor.manifest.framing, None
        if explain:
            from emotion_tf.inference.explainer import Explainer

            self._explainer = Explainer(predictor, words)

    def draw(self, source: images.Source, prediction: Prediction) -> Image.Image:
        image = images.decode(source).image
        scale = _PANEL_SIDE / max(image.size)
        photo = image.resize((max(round(image.width * scale), 1), max(round(image.height * scale), 1)))
        heats = self._explainer(image, prediction) if self._explainer else []
        return _row([(_summary(prediction), photo), *((heat.caption, self._overlay(photo, heat)) for heat in heats)])

    def save(self, source: images.Source, prediction: Prediction, path: Path) -> None:
        with atomic.staged(path) as scratch:
            self.draw(source, prediction).save(scratch, "JPEG", quality=90)

    def _overlay(self, photo: Image.Image, heat: "Heat") -> Image.Image:
        """What the network never saw, outside a centre crop, is left grey."""
        from matplotlib import colormaps

        left, top, right, bottom = map(round, self._framing.box(photo.size))
        size = (max(right - left, 1), max(bottom - top, 1))
        smooth = np.asarray(Image.fromarray(heat.grid).resize(size, Image.Resampling.BICUBIC)).clip(0, 1)
        colours = Image.fromarray(colormaps["turbo"](smooth, bytes=True)[..., :3])
        panel = ImageOps.grayscale(photo).convert("RGB")
        panel.paste(colours, (left, top), Image.new("L", size, 130))
        return panel


def _summary(prediction: Prediction) -> str:
    parts = [", ".join(prediction.emotions)] if prediction.emotions else []
    if prediction.emotion and prediction.scores:
        parts.append(f"{prediction.emotion} {prediction.scores[prediction.emotion]:.2f}")
    if prediction.neutral:
        parts.append("neutral")
    numbers = {"valence": prediction.valence, "arousal": prediction.arousal, **(prediction.numbers or {})}
    return ", ".join(parts + [f"{name} {value:.1f}" for name, value in numbers.items() if value is not None])


def _row(panels: Sequence[tuple[str, Image.Image]]) -> Image.Image:
    width, height = max(panels[0][1].width, _MIN_PANEL_WIDTH) + _GAP, panels[0][1].height
    sheet = Image.new("RGB", (len(panels) * width - _GAP, height + _CAPTION_HEIGHT), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    for index, (caption, panel) in enumerate(panels):
        sheet.paste(panel, (index * width, 0))
        pen.text((index * width + _GAP, height + 5), caption, "black", font)
    return sheet
