"""Pictures of predictions: the photo with its answer and its people, and heat maps beside it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from emotion_tf.drawing import legend, lettering, palette, tags
from emotion_tf.inference.analysis import Analysis
from emotion_tf.inference.predictor import Predictor
from emotion_tf.labels import DIMENSIONS, RATING_SCALE
from emotion_tf.media import boxes
from emotion_tf.results import Person, Prediction

if TYPE_CHECKING:
    from emotion_tf.drawing.explainer import Heat

_PANEL_SIDE, _PEOPLE_SIDE, _MIN_PANEL_WIDTH, _GAP = 448, 900, 300, 4
_CAPTION_TEXT, _TAG_TEXT = 15, 14


def draw(image: Image.Image, prediction: Prediction) -> Image.Image:
    """The upright picture, at any size, with its answer.

    The size does not depend on the people in a video's frame, so that its frames are alike.
    """
    image, in_video = image.convert("RGB"), prediction.timestamp is not None
    if prediction.people is None:
        return _captioned(_fitted(image, _PANEL_SIDE), _summary(prediction), in_video)
    people = [(person.track or place, person) for place, person in enumerate(prediction.people, 1)]
    people.sort(key=lambda pair: pair[0])
    full_size = prediction.width or image.width, prediction.height or image.height
    photo = _with_people(_fitted(image, _PEOPLE_SIDE), people, full_size)
    photo = _captioned(photo, _summary(prediction), in_video)
    return _row([photo, legend.draw(people, prediction.rating_scale or RATING_SCALE, photo.height, fixed=in_video)])


class Artist:
    """Draws a model's analyses, with heat maps if it is to `explain`."""

    def __init__(self, predictor: Predictor, explain: bool, words: Sequence[str] | None = None) -> None:
        self._explainer = None
        if explain:
            from emotion_tf.drawing.explainer import Explainer

            self._explainer = Explainer(predictor, words)

    def draw(self, analysis: Analysis) -> Image.Image:
        image = analysis.detail or analysis.image
        assert image
        maps = [_captioned(panel, caption) for caption, panel in self.heat_maps(analysis)]
        return _row([draw(image, analysis.prediction), *maps])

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


def _with_people(photo: Image.Image, people: legend.Numbered, full_size: tuple[int, int]) -> Image.Image:
    # A strip of a picture gets a margin, so that its tags have room.
    sheet = Image.new("RGB", (max(photo.width, _MIN_PANEL_WIDTH), max(photo.height, _MIN_PANEL_WIDTH)), "white")
    sheet.paste(photo)
    pen, named, faces = ImageDraw.Draw(sheet), [], []

    def on_photo(box: Sequence[float]) -> np.ndarray:
        return boxes.in_pixels(boxes.as_fractions(np.array(box), full_size), (photo.width - 1, photo.height - 1))

    for number, person in people:
        box = on_photo(person.box)
        pen.rectangle(box.tolist(), outline=palette.colour(number), width=3)
        if person.face_box:
            faces.append(on_photo(person.face_box))
            pen.rectangle(faces[-1].tolist(), outline=palette.colour(number), width=2)
        # In a crowd, a body's corner is often nearer to someone else, so the tag goes on the face if there is one.
        text = _tag_text(number, person, box[2] - box[0])
        named.append(tags.Tag(number, text, faces[-1] if person.face_box else box))
    tags.attach(sheet, named, _TAG_TEXT, faces)
    return sheet


def _tag_text(number: int, person: Person, box_width: float) -> str:
    """A narrow box has its number alone. The legend says the rest."""
    text = f"{number} {person.emotion or person.expression or ''}".strip()
    return text if lettering.width(text, _TAG_TEXT) <= min(1.2 * box_width, _MIN_PANEL_WIDTH / 2) else str(number)


def _summary(prediction: Prediction) -> str:
    parts = [] if prediction.timestamp is None else [f"{prediction.timestamp:.1f} s"]
    parts += prediction.emotions or []
    if prediction.emotion and prediction.scores:
        parts.append(f"{prediction.emotion} {prediction.scores[prediction.emotion]:.2f}")
    if prediction.neutral and prediction.emotion != "neutral":
        parts.append("neutral")
    parts += [f"{name} {value:.1f}" for name in DIMENSIONS if (value := getattr(prediction, name)) is not None]
    parts += [f"{name} {value:.3g}" for name, value in (prediction.numbers or {}).items()]
    parts += [f"{name}: {choice.label}" for name, choice in (prediction.choices or {}).items()]
    return ", ".join(parts + ([prediction.error] if prediction.error else []))


def _captioned(panel: Image.Image, caption: str, in_video: bool = False) -> Image.Image:
    width, step = max(panel.width, _MIN_PANEL_WIDTH), lettering.line_height(_CAPTION_TEXT)
    lines = lettering.wrapped(caption, _CAPTION_TEXT, width - 2 * _GAP)
    sheet = Image.new("RGB", (width, panel.height + max(len(lines), 3 * in_video) * step + 2 * _GAP), "white")
    sheet.paste(panel)
    for row, line in enumerate(lines):
        lettering.write(ImageDraw.Draw(sheet), (_GAP, panel.height + _GAP + row * step), line, _CAPTION_TEXT)
    return sheet


def _row(panels: Sequence[Image.Image]) -> Image.Image:
    size = sum(panel.width + _GAP for panel in panels) - _GAP, max(panel.height for panel in panels)
    sheet, left = Image.new("RGB", size, "white"), 0
    for panel in panels:
        sheet.paste(panel, (left, 0))
        left += panel.width + _GAP
    return sheet
