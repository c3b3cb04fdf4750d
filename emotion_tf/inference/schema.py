"""A prediction's fields, as a manifest decides them. JSON, CSV, the signatures and the SavedModel all read this."""

import dataclasses
import enum
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import Manifest
from emotion_tf.results import Choice, Interval, Prediction
from emotion_tf.vectors import Vectors

Scale = tuple[float, float]

_DIGITS = 6
# Unhappy faces are far rarer in ordinary photos than in the sets that `face` was calibrated on.
_UNHAPPY_ODDS = 0.4
_ORDER = [field.name for field in dataclasses.fields(Prediction)]


class Form(enum.Enum):
    NUMBER = enum.auto()
    # The likeliest class; the same, but nothing in place of `unknown`; and nothing where it is unclear.
    LABEL = enum.auto()
    KNOWN_LABEL = enum.auto()
    CLEAR_LABEL = enum.auto()
    # Every class's probability; and the classes that pass their thresholds.
    SCORES = enum.auto()
    PASSED = enum.auto()
    IS_NEUTRAL = enum.auto()
    IN_ZONE = enum.auto()


@dataclasses.dataclass(frozen=True)
class Field:
    """`place` leads to it in a record. A number is moved by `offset`, and then given on `scale` if there is one.

    A face's probabilities are first multiplied by `odds`.
    """

    place: tuple[str, ...]
    form: Form
    target: Target
    manifest: Manifest
    offset: float = 0.0
    scale: Scale | None = None
    odds: tuple[float, ...] | float = 1.0

    @property
    def name(self) -> str:
        return ".".join(self.place)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.classes[:-1] if self._may_be_unclear else self.target.classes

    @property
    def columns(self) -> list[str]:
        return [f"{self.name}.{each}" for each in self.classes] if self.form is Form.SCORES else [self.name]

    @property
    def _may_be_unclear(self) -> bool:
        return self.manifest.unclear is not None and self.target.name == self.manifest.main

    def values(self, outputs: Mapping[str, Any], library: Any = np) -> Any:
        """The number, or the probabilities of `classes`, along the last axis. `library` has NumPy's functions."""
        found = outputs[self.target.name]
        if self._may_be_unclear:
            shown = found[..., :-1] * np.array(self.odds, "f4")
            return shown / library.sum(shown, axis=-1, keepdims=True)
        if self.form is Form.NUMBER:
            found = (
                library.clip(found + self.offset, *self.target.bounds) if self.target.bounds else found + self.offset
            )
        if self.scale:
            (low, high), (start, end) = labels.RATING_SCALE, self.scale
            return start + (found - low) * ((end - start) / (high - low))
        return found

    def passes(self, values: Any, library: Any = np) -> Any:
        """Which classes are named, along the last axis."""
        margins, most = values - np.array(self.manifest.thresholds[self.target.name], "f4"), self.manifest.most_listed
        if most is None or most >= len(self.classes):
            return margins >= 0
        return (margins >= 0) & (margins > library.sort(margins, axis=-1)[..., -most - 1 : -most])

    def value(self, outputs: Vectors) -> Any:
        """From one example's probabilities or number for each target."""
        values, classes, manifest = self.values(outputs), self.classes, self.manifest
        match self.form:
            case Form.NUMBER:
                return _rounded(values[0])
            case Form.LABEL:
                return classes[values.argmax()]
            case Form.KNOWN_LABEL:
                return None if classes[values.argmax()] == labels.UNKNOWN else classes[values.argmax()]
            case Form.CLEAR_LABEL:
                return None if outputs[self.target.name][-1] > (manifest.unclear or 1) else classes[values.argmax()]
            case Form.SCORES:
                return dict(zip(classes, map(_rounded, values), strict=True))
            case Form.PASSED:
                passes = self.passes(values)
                return [classes[index] for index in np.argsort(-values) if passes[index]]
            case Form.IS_NEUTRAL:
                return classes[values.argmax()] == manifest.neutral_class
            case Form.IN_ZONE:
                assert manifest.neutral
                return bool(manifest.neutral.holds(values[0], outputs["arousal"][0]))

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


def fields_of(manifest: Manifest, words: Target | None = None, scale: Scale | None = None) -> list[Field]:
    """In a record's order. `words` answer in place of the main target, and `scale` is for the ratings."""
    main = words or next((target for target in manifest.targets if target.name == manifest.main), None)
    others = [target for target in manifest.targets if target.name != manifest.main]
    found = [*(_main_fields(manifest, main) if main else ()), *(f for t in others for f in _fields(manifest, t, scale))]
    return sorted(found, key=lambda field: _ORDER.index(field.place[0]))


def expression_fields(face: Manifest) -> list[Field]:
    """What a model of faces adds to each person."""
    forms = {"expression": Form.CLEAR_LABEL, "expression_scores": Form.SCORES}
    odds = tuple(_UNHAPPY_ODDS if name in labels.UNHAPPY else 1.0 for name in face.targets[0].classes[:-1])
    return [Field((name,), form, face.targets[0], face, odds=odds) for name, form in forms.items()]


def _main_fields(manifest: Manifest, target: Target) -> list[Field]:
    forms = {"emotion": Form.LABEL} if target.kind is Kind.CLASS else {"emotions": Form.PASSED}
    forms |= {"scores": Form.SCORES} | ({"neutral": Form.IS_NEUTRAL} if manifest.neutral_class else {})
    return [Field((name,), form, target, manifest) for name, form in forms.items()]


def _fields(manifest: Manifest, target: Target, scale: Scale | None) -> Iterator[Field]:
    name, field = target.name, functools.partial(Field, target=target, manifest=manifest)
    if target in manifest.attributes:
        yield field(("attributes", name), Form.NUMBER if target.kind is Kind.NUMBER else Form.KNOWN_LABEL)
    elif target.kind is Kind.CLASS:
        yield field(("choices", name, "label"), Form.LABEL)
        yield field(("choices", name, "scores"), Form.SCORES)
    elif target.kind is Kind.MULTILABEL:
        yield field(("tags", name), Form.SCORES)
    else:
        is_rating = name in labels.DIMENSIONS
        if scale and is_rating and target.bounds != labels.RATING_SCALE:
            raise EmotionError(
                f"this model's {name} is in its table's own units: it was trained without --rating_scale"
            )
        scale = scale if is_rating else None
        yield field((name,) if is_rating else ("numbers", name), Form.NUMBER, scale=scale)
        if (radius := manifest.intervals.get(name)) is not None:
            yield field(("intervals", name, "low"), Form.NUMBER, offset=-radius, scale=scale)
            yield field(("intervals", name, "high"), Form.NUMBER, offset=radius, scale=scale)
        if manifest.neutral and name == "valence":
            yield field(("neutral",), Form.IN_ZONE)


def filled(fields: Sequence[Field], outputs: Vectors) -> dict[str, Any]:
    """The keyword arguments of a `Prediction` or a `Person`."""
    found: dict[str, Any] = {}
    for field in fields:
        holder = found
        for key in field.place[:-1]:
            holder = holder.setdefault(key, {})
        holder[field.place[-1]] = field.value(outputs)
    for group, kind in (("choices", Choice), ("intervals", Interval)):
        if group in found:
            found[group] = {name: kind(**parts) for name, parts in found[group].items()}
    return found


def _rounded(value: float) -> float:
    return float(f"{value:.{_DIGITS}g}")
