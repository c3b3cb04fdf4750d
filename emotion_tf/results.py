"""What a prediction holds."""

import dataclasses
from typing import Any


@dataclasses.dataclass(frozen=True)
class Choice:
    """The likeliest class of one target, and every class's probability."""

    label: str
    scores: dict[str, float]


@dataclasses.dataclass(frozen=True)
class Prediction:
    """One picture's result. A field is None where the model was not trained for it."""

    path: str | None = None
    width: int | None = None
    height: int | None = None
    emotion: str | None = None
    emotions: list[str] | None = None
    scores: dict[str, float] | None = None
    neutral: bool | None = None
    valence: float | None = None
    arousal: float | None = None
    dominance: float | None = None
    # A user's further targets, by column name.
    numbers: dict[str, float] | None = None
    choices: dict[str, Choice] | None = None
    tags: dict[str, dict[str, float]] | None = None
    attributes: dict[str, float | str | None] | None = None
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The record that `emotion-tf predict` writes as a line of JSON."""
        return {name: value for name, value in dataclasses.asdict(self).items() if value is not None}
