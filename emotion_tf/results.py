"""What a prediction holds."""

import dataclasses
import io
from typing import Any

import emotion_tf
from emotion_tf.errors import EmotionError


@dataclasses.dataclass(frozen=True)
class Choice:
    """The likeliest class of one target, and every class's probability."""

    label: str
    scores: dict[str, float]


@dataclasses.dataclass(frozen=True)
class Interval:
    """Four in five held-out labels lay as near to the model's number as these ends do."""

    low: float
    high: float


@dataclasses.dataclass(frozen=True)
class Person:
    """Boxes are [x1, y1, x2, y2] in the upright picture's pixels.

    `box_score` is None for a box that was given, `face_box` where no face was found, and `expression` also where
    the face is unclear. `track` numbers a person through a video. The rest are None where the model was not trained
    for them.
    """

    box: list[float]
    box_score: float | None = None
    face_box: list[float] | None = None
    track: int | None = dataclasses.field(default=None, kw_only=True)
    expression: str | None = None
    expression_scores: dict[str, float] | None = dataclasses.field(default=None, kw_only=True)
    emotion: str | None = dataclasses.field(default=None, kw_only=True)
    emotions: list[str] | None = None
    scores: dict[str, float] | None = None
    valence: float | None = None
    arousal: float | None = None
    dominance: float | None = None
    numbers: dict[str, float] | None = None
    intervals: dict[str, Interval] | None = None
    choices: dict[str, Choice] | None = None
    tags: dict[str, dict[str, float]] | None = None


@dataclasses.dataclass(frozen=True)
class Prediction:
    """One picture's result. A field is None where the model was not trained for it."""

    path: str | None = None
    width: int | None = None
    height: int | None = None
    # Seconds from a video's start.
    timestamp: float | None = dataclasses.field(default=None, kw_only=True)
    emotion: str | None = None
    emotions: list[str] | None = None
    scores: dict[str, float] | None = None
    neutral: bool | None = None
    valence: float | None = None
    arousal: float | None = None
    dominance: float | None = None
    # A user's further targets, by column name.
    numbers: dict[str, float] | None = None
    intervals: dict[str, Interval] | None = dataclasses.field(default=None, kw_only=True)
    choices: dict[str, Choice] | None = None
    tags: dict[str, dict[str, float]] | None = None
    attributes: dict[str, float | str | None] | None = None
    people: list[Person] | None = dataclasses.field(default=None, kw_only=True)
    # The ends of the ratings' scale, unless they are in a table's own units.
    rating_scale: list[float] | None = dataclasses.field(default=None, kw_only=True)
    note: str | None = dataclasses.field(default=None, kw_only=True)
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The record that `emotion-tf predict` writes as a line of JSON."""
        record = _without_none(dataclasses.asdict(self))
        return record | {"people": list(map(_without_none, record["people"]))} if self.people else record

    def remember(self, picture: object) -> None:
        """Keeps a picture that has no path, for a notebook to show. It is no field, so records never hold it."""
        object.__setattr__(self, "_picture", picture)

    def _repr_jpeg_(self) -> bytes | None:
        """Notebooks show the drawing, and fall back on text without one."""
        if (picture := getattr(self, "_picture", self.path)) is None or self.error:
            return None
        try:
            emotion_tf.draw(picture, self).save(file := io.BytesIO(), "JPEG", quality=90)
        except EmotionError:
            return None
        return file.getvalue()


def _without_none(fields: dict[str, Any]) -> dict[str, Any]:
    nullable = ("box_score", "face_box", "expression", "expression_scores")
    return {name: value for name, value in fields.items() if value is not None or name in nullable}
