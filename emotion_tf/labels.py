"""What a model can be taught to predict, and the class names of the published data sets."""

import collections
import dataclasses
import enum
import math
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

# EmoSet's vocabularies, in its order.
EMOTIONS = ("amusement", "awe", "contentment", "excitement", "anger", "disgust", "fear", "sadness")
EXPRESSIONS = ("angry", "disgust", "fear", "happy", "sad", "surprise")
SCENES = tuple(Path(__file__).with_name("scenes.txt").read_text().split())
# A4Net's extra class: no recognisable scene, or no face.
UNKNOWN = "unknown"
# A picture that evokes next to nothing, or a face at rest.
NEUTRAL = "neutral"

# EMOTIC's categories (Kosti et al., 2019), and FER-2013's classes in the order of its codes.
CATEGORIES = (
    *("Affection", "Anger", "Annoyance", "Anticipation", "Aversion", "Confidence", "Disapproval", "Disconnection"),
    *("Disquietment", "Doubt/Confusion", "Embarrassment", "Engagement", "Esteem", "Excitement", "Fatigue", "Fear"),
    *("Happiness", "Pain", "Peace", "Pleasure", "Sadness", "Sensitivity", "Suffering", "Surprise", "Sympathy"),
    "Yearning",
)
FER_CLASSES = (*EXPRESSIONS, NEUTRAL)
UNHAPPY = ("angry", "disgust", "fear", "sad")
# MBN pre-trains its body branch on these. No prediction ever reports them.
PRETEXT = {"gender": ("Female", "Male"), "age": ("Kid", "Teenager", "Adult")}

DIMENSIONS = ("valence", "arousal", "dominance")
RATING_SCALE = (1.0, 10.0)


class Kind(enum.StrEnum):
    CLASS = "class"
    MULTILABEL = "multilabel"
    NUMBER = "number"


@dataclasses.dataclass(frozen=True)
class Target:
    """One thing to predict.

    Its label is a float32 vector, NaN where missing: a class's index, a 0 or 1 for each class of a
    multi-label target, or a number. Where labellers disagree, or chose among only some of the classes, a class's
    label is instead a share for each of `answers`, NaN for those that were not offered.

    `groups` pairs answers with the classes of a model that each stands for; one that stands for none is left out.
    """

    name: str
    kind: Kind
    classes: tuple[str, ...] = ()
    bounds: tuple[float, float] | None = None
    groups: tuple[tuple[str, tuple[str, ...]], ...] = ()

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Target":
        bounds = fields["bounds"] and tuple(fields["bounds"])
        groups = tuple((name, tuple(members)) for name, members in fields.get("groups", ()))
        return cls(fields["name"], Kind(fields["kind"]), tuple(fields["classes"]), bounds, groups)

    def members(self, name: str) -> tuple[str, ...]:
        """The classes that one of these stands for: itself, unless it names a group."""
        return next((members for group, members in self.groups if fold(group) == fold(name)), (name,))

    @property
    def answers(self) -> tuple[str, ...]:
        """What a labeller could say: a class, or a group of them."""
        return (*self.classes, *(name for name, _ in self.groups if name not in self.classes))

    def membership(self) -> np.ndarray:
        """For each answer, which classes it covers."""
        groups = [np.isin(self.classes, self.members(answer)) for answer in self.answers[len(self.classes) :]]
        return np.vstack([np.eye(len(self.classes), dtype=bool), *groups])

    def shares(self, labels: np.ndarray) -> np.ndarray:
        """A class's labels as shares, whichever form they come in."""
        if labels.shape[1] > 1:
            return labels
        offered = np.arange(len(self.answers)) < len(self.classes)
        return np.where(np.isnan(labels) | ~offered, np.nan, labels == np.arange(len(offered))).astype(np.float32)

    @property
    def output_width(self) -> int:
        return len(self.classes) or 1

    @property
    def missing(self) -> tuple[float, ...]:
        return (math.nan,) * (len(self.classes) if self.kind is Kind.MULTILABEL else 1)

    def activate(self, outputs: np.ndarray) -> np.ndarray:
        """Probabilities or bounded numbers from a network's raw outputs."""
        outputs = outputs.astype(np.float64)
        if self.kind is Kind.CLASS:
            return np.exp(outputs - np.logaddexp.reduce(outputs, axis=-1, keepdims=True))
        if self.kind is Kind.MULTILABEL:
            return np.exp(-np.logaddexp(0, -outputs))
        return np.clip(outputs, *self.bounds) if self.bounds else outputs


ATTRIBUTES = {
    target.name: target
    for target in (
        Target("brightness", Kind.NUMBER, bounds=(0.0, 1.0)),
        Target("colorfulness", Kind.NUMBER, bounds=(0.0, 1.0)),
        Target("scene", Kind.CLASS, (*SCENES, UNKNOWN)),
        Target("facial_expression", Kind.CLASS, (*EXPRESSIONS, UNKNOWN)),
    )
}
# A4Net reads the first two from early features, and the others from late ones.
EARLY_ATTRIBUTES, LATE_ATTRIBUTES = ("brightness", "colorfulness"), ("scene", "facial_expression")


def tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def fold(name: str) -> str:
    """The form in which names are compared, so that "Cozy", "cozy " and "cozy." are one."""
    return tidy(unicodedata.normalize("NFKC", name)).casefold().removesuffix(".")


def distinct_classes(names: Iterable[str]) -> tuple[str, ...]:
    """Each class once, sorted, in its commonest spelling; lower case wins a tie."""
    counts = collections.Counter(map(tidy, names))
    spellings = {fold(name): name for name in sorted(counts, key=lambda name: (counts[name], name))}
    return tuple(spellings[key] for key in sorted(spellings))
