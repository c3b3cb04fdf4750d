"""What a prediction holds."""

import dataclasses
from typing import Any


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
    # The ends of the ratings' scale, where another than 1 to 10 was asked for.
    rating_scale: list[float] | None = dataclasses.field(default=None, kw_only=True)
    note: str | None = dataclasses.field(default=None, kw_only=True)
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The record that `emotion-tf predict` writes as a line of JSON."""
        record = _without_none(dataclasses.asdict(self))
        return record | {"people": list(map(_without_none, record["people"]))} if self.people else record


def _without_none(fields: dict[str, Any]) -> dict[str, Any]:
    nullable = ("box_score", "face_box", "expression", "expression_scores")
    return {name: value for name, value in fields.items() if value is not None or name in nullable}
