"""A prediction's fields, as a manifest decides them. JSON, CSV, the signatures and the SavedModel all read this."""

import dataclasses
import enum
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from emotion_tf import labels
from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import Manifest, NeutralZone
from emotion_tf.results import Choice, Prediction
from emotion_tf.vectors import Vectors

_DIGITS = 6
_ORDER = [field.name for field in dataclasses.fields(Prediction)]


class Form(enum.Enum):
    NUMBER = enum.auto()
    # The likeliest class; and the same, but nothing in place of `unknown`.
    LABEL = enum.auto()
    KNOWN_LABEL = enum.auto()
    # Every class's probability; and the classes that pass their thresholds.
    SCORES = enum.auto()
    PASSED = enum.auto()
    IN_ZONE = enum.auto()


@dataclasses.dataclass(frozen=True)
class Field:
    """`place` leads to it in a record. `thresholds` and `zone` are for the forms that need them."""

    place: tuple[str, ...]
    form: Form
    target: Target
    thresholds: Sequence[float] = ()
    zone: NeutralZone | None = None

    @property
    def name(self) -> str:
        return ".".join(self.place)

    @property
    def columns(self) -> list[str]:
        return [f"{self.name}.{each}" for each in self.target.classes] if self.form is Form.SCORES else [self.name]

    def value(self, outputs: Vectors) -> Any:
        """From one example's probabilities or number for each target."""
        values, classes = outputs[self.target.name], self.target.classes
        match self.form:
            case Form.NUMBER:
                return _rounded(values[0])
            case Form.LABEL | Form.KNOWN_LABEL:
                best = classes[values.argmax()]
                return None if self.form is Form.KNOWN_LABEL and best == labels.UNKNOWN else best
            case Form.SCORES:
                return dict(zip(classes, map(_rounded, values), strict=True))
            case Form.PASSED:
                return [classes[index] for index in np.argsort(-values) if values[index] >= self.thresholds[index]]
            case Form.IN_ZONE:
                assert self.zone
                return bool(self.zone.holds(values[0], outputs["arousal"][0]))

    def found_in(self, record: dict[str, Any]) -> Any:
        for key in self.place:
            record = record[key]
        return record


@dataclasses.dataclass(frozen=True)
class Schema:
    """The fields that one request fills: the picture's, and each person's if people were asked for."""

    picture: Sequence[Field] = ()
    person: Sequence[Field] | None = None
    timed: bool = False


def fields_of(manifest: Manifest, words: Target | None = None) -> list[Field]:
    """In a record's order. `words` answer in place of the main target."""
    found = [field for target in manifest.targets for field in _fields_of_target(manifest, target)]
    if words:
        found = [field for field in found if field.target.name != manifest.main] + _answer(words)
    if manifest.neutral:
        valence = next(target for target in manifest.targets if target.name == "valence")
        found.append(Field(("neutral",), Form.IN_ZONE, valence, zone=manifest.neutral))
    return sorted(found, key=lambda field: _ORDER.index(field.place[0]))


def _fields_of_target(manifest: Manifest, target: Target) -> Iterator[Field]:
    name = target.name
    if target in manifest.attributes:
        yield Field(("attributes", name), Form.NUMBER if target.kind is Kind.NUMBER else Form.KNOWN_LABEL, target)
    elif target.kind is Kind.NUMBER:
        yield Field((name,) if name in labels.DIMENSIONS else ("numbers", name), Form.NUMBER, target)
    elif name == manifest.main and target.kind is Kind.CLASS:
        yield from _answer(target)
    elif name == manifest.main:
        yield Field(("emotions",), Form.PASSED, target, manifest.thresholds[name])
        yield Field(("scores",), Form.SCORES, target)
    elif target.kind is Kind.CLASS:
        yield Field(("choices", name, "label"), Form.LABEL, target)
        yield Field(("choices", name, "scores"), Form.SCORES, target)
    else:
        yield Field(("tags", name), Form.SCORES, target)


def _answer(target: Target) -> list[Field]:
    return [Field(("emotion",), Form.LABEL, target), Field(("scores",), Form.SCORES, target)]


def filled(fields: Sequence[Field], outputs: Vectors) -> dict[str, Any]:
    """The keyword arguments of a `Prediction` or a `Person`."""
    found: dict[str, Any] = {}
    for field in fields:
        holder = found
        for key in field.place[:-1]:
            holder = holder.setdefault(key, {})
        holder[field.place[-1]] = field.value(outputs)
    if "choices" in found:
        found["choices"] = {name: Choice(**parts) for name, parts in found["choices"].items()}
    return found


def _rounded(value: float) -> float:
    return float(f"{value:.{_DIGITS}g}")
