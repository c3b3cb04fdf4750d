"""Pictures of predictions: the photo with its answer and its people, and heat maps beside it."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from emotion_tf.inference import formats
from emotion_tf.inference.analysis import Analysis
from emotion_tf.inference.predictor import Predictor
from emotion_tf.labels import RATING_SCALE
from emotion_tf.media import boxes
from emotion_tf.results import Person, Prediction

if TYPE_CHECKING:
    from emotion_tf.drawing.explainer import Heat

_PANEL_SIDE, _PEOPLE_SIDE, _MIN_PANEL_WIDTH, _CAPTION_HEIGHT, _GAP = 448, 800, 300, 30, 4
_LEGEND_WIDTH, _LEGEND_CHARACTERS, _PLOT_SIDE, _LINE = 420, 58, 220, 17
# Okabe and Ito's colours, which stay apart for colour-blind eyes.
_COLOURS = ("#E69F00", "#56B4E9", "#009E73", "#F0E442", "#D55E00", "#CC79A7", "#0072B2")


class Artist:
    def __init__(self, predictor: Predictor, explain: bool, words: Sequence[str] | None = None) -> None:
        self._explainer = None
        if explain:
            from emotion_tf.drawing.explainer import Explainer

            self._explainer = Explainer(predictor, words)

    def draw(self, analysis: Analysis) -> Image.Image:
        image, people = analysis.detail or analysis.image, analysis.prediction.people
        assert image
        photo = _fitted(image, _PANEL_SIDE if people is None else _PEOPLE_SIDE)
        panels = [(_summary(analysis.prediction), photo if people is None else _with_people(photo, analysis, people))]
        return _row(panels + self.heat_maps(analysis))

    def heat_maps(self, analysis: Analysis) -> list[tuple[str, Image.Image]]:
        if not (self._explainer and analysis.image):
            return []
        grey = ImageOps.grayscale(_fitted(analysis.image, _PANEL_SIDE)).convert("RGB")
        return [(heat.caption, _overlay(grey, heat)) for heat in self._explainer(analysis)]


def _fitted(image: Image.Image, side: int) -> Image.Image:
    scale = side / max(image.size)
    return image.resize((max(round(image.width * scale), 1), max(round(image.height * scale), 1)))


def _overlay(grey: Image.Image, heat: "Heat") -> Image.Image:
    """What the network never saw is left grey."""
    from matplotlib import colormaps

    left, top, right, bottom = map(round, boxes.in_pixels(heat.box, grey.size).tolist())
    size = (max(right - left, 1), max(bottom - top, 1))
    smooth = np.asarray(Image.fromarray(heat.grid).resize(size, Image.Resampling.BICUBIC)).clip(0, 1)
    panel = grey.copy()
    panel.paste(
        Image.fromarray(colormaps["turbo"](smooth, bytes=True)[..., :3]), (left, top), Image.new("L", size, 130)
    )
    return panel


def _with_people(photo: Image.Image, analysis: Analysis, people: Sequence[Person]) -> Image.Image:
    """Its size does not depend on the people, so that a video's frames are all alike."""
    sheet = Image.new("RGB", (photo.width + _LEGEND_WIDTH, max(photo.height, 2 * _PLOT_SIDE)), "white")
    sheet.paste(photo)
    pen, font, left, top = ImageDraw.Draw(sheet), ImageFont.load_default(13), photo.width + 12, _PLOT_SIDE + 30
    for index, (subject, person) in enumerate(zip(analysis.subjects, people, strict=True)):
        colour, box = _COLOURS[index % len(_COLOURS)], boxes.in_pixels(subject.box, photo.size).tolist()
        pen.rectangle(box, outline=colour, width=3)
        if subject.face_box is not None:
            pen.rectangle(boxes.in_pixels(subject.face_box, photo.size).tolist(), outline=colour)
        _tag(pen, box[:2], " ".join([str(index + 1), *filter(None, [person.expression])]), colour, font)
        lines = [line for phrase in formats.describe(person) for line in textwrap.wrap(phrase, _LEGEND_CHARACTERS)]
        if top + len(lines) * _LINE <= sheet.height:  # In a crowd, the rest have their tags alone.
            _tag(pen, (left, top), str(index + 1), colour, font)
            pen.multiline_text((left + 26, top + 2), "\n".join(lines), "black", font, spacing=3)
        top += len(lines) * _LINE + 6
    sheet.paste(_valence_arousal(people, font), (left, 8))
    return sheet


def _valence_arousal(people: Sequence[Person], font: ImageFont.BaseImageFont) -> Image.Image:
    plot, (low, high), margin = Image.new("RGB", (_PLOT_SIDE + 110, _PLOT_SIDE + 18), "white"), RATING_SCALE, 10
    pen, span = ImageDraw.Draw(plot), _PLOT_SIDE - 2 * margin
    pen.rectangle((margin, margin, margin + span, margin + span), outline="grey")
    for line in (
        (margin, _PLOT_SIDE / 2, margin + span, _PLOT_SIDE / 2),
        (_PLOT_SIDE / 2, margin, _PLOT_SIDE / 2, margin + span),
    ):
        pen.line(line, "lightgrey")
    pen.text((_PLOT_SIDE / 2, _PLOT_SIDE), f"valence, {low:g} to {high:g}", "black", font, "mt")
    pen.text((_PLOT_SIDE - 4, _PLOT_SIDE / 2), f"arousal, {low:g} to {high:g}", "black", font, "lm")
    for index, person in enumerate(people):
        if person.valence is not None and person.arousal is not None:
            spot = [margin + span * share / (high - low) for share in (person.valence - low, high - person.arousal)]
            pen.circle(spot, 8, _COLOURS[index % len(_COLOURS)], "white")
            pen.text((spot[0], spot[1]), str(index + 1), "black", font, "mm")
    return plot


def _tag(
    pen: ImageDraw.ImageDraw, corner: Sequence[float], text: str, colour: str, font: ImageFont.BaseImageFont
) -> None:
    left, top = corner
    pen.rectangle((left, top, left + pen.textlength(text, font) + 8, top + _LINE), colour)
    pen.text((left + 4, top + 1), text, "black", font)


def _summary(prediction: Prediction) -> str:
    parts = [] if prediction.timestamp is None else [f"{prediction.timestamp:.1f} s"]
    parts += prediction.emotions or []
    if prediction.emotion and prediction.scores:
        parts.append(f"{prediction.emotion} {prediction.scores[prediction.emotion]:.2f}")
    if prediction.neutral:
        parts.append("neutral")
    numbers = {"valence": prediction.valence, "arousal": prediction.arousal, **(prediction.numbers or {})}
    return ", ".join(parts + [f"{name} {value:.1f}" for name, value in numbers.items() if value is not None])


def _row(panels: Sequence[tuple[str, Image.Image]]) -> Image.Image:
    widths, height = [max(panel.width, _MIN_PANEL_WIDTH) + _GAP for _, panel in panels], panels[0][1].height
    sheet = Image.new("RGB", (sum(widths) - _GAP, height + _CAPTION_HEIGHT), "white")
    pen, font, left = ImageDraw.Draw(sheet), ImageFont.load_default(16), 0
    for width, (caption, panel) in zip(widths, panels, strict=True):
        sheet.paste(panel, (left, 0))
        pen.text((left + _GAP, panel.height + 5), caption, "black", font)
        left += width
    return sheet
