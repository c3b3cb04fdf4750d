"""What a source holds, before any picture is opened."""

import collections
import dataclasses
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind, Target

Label = tuple[float, ...]


@dataclasses.dataclass(frozen=True, slots=True)
class PersonBox:
    """`box` is in the picture's pixels. A picture that survives only as a small array has its first size in
    `frame`, and in `crop` the path of a sharper array of this body. A box that is `in_fractions` of the
    picture needs no pixels."""

    box: tuple[float, ...]
    frame: tuple[int, int] | None = None
    crop: str | None = None
    in_fractions: bool = dataclasses.field(default=False, repr=False)


@dataclasses.dataclass(frozen=True, slots=True)
class Example:
    """`path` is relative to the listing's root; `content` stands in for a file. `split` is None unless stated.

    `votes` has a share for each class of the listing's `voted` targets. `answers` has each rater's label, or
    for a single-label target, one row with the number of raters who chose each class.
    """

    path: str
    labels: Mapping[str, Label]
    split: str | None = None
    group: str | None = None
    person: PersonBox | None = dataclasses.field(default=None, repr=False)
    content: bytes | None = dataclasses.field(default=None, repr=False)
    votes: Mapping[str, Label] = dataclasses.field(default_factory=dict)
    answers: Mapping[str, tuple[Label, ...]] = dataclasses.field(default_factory=dict, repr=False)


@dataclasses.dataclass(frozen=True)
class Listing:
    """`notes` say how the source was read; `skipped` counts what was left out, and `remarks` what was kept."""

    root: Path
    targets: tuple[Target, ...]
    examples: Sequence[Example]
    skipped: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    notes: Sequence[str] = ()
    remarks: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)

    @property
    def voted(self) -> tuple[Target, ...]:
        return tuple(target for target in self.targets if any(target.name in x.votes for x in self.examples[:1]))

    @property
    def has_people(self) -> bool:
        return any(example.person for example in self.examples[:1])


def class_labels(name: str, cells: Sequence[str | None]) -> tuple[Target, list[Label]]:
    """A single-label target and each row's label, from class names as people type them."""
    target = Target(name, Kind.CLASS, labels.distinct_classes(filter(None, cells)))
    known = {labels.fold(spelling): (float(index),) for index, spelling in enumerate(target.classes)}
    return target, [known[labels.fold(cell)] if cell else target.missing for cell in cells]


def describe_folder(root: Path) -> str:
    """What is there instead, for a message about a wrong layout."""
    if not root.is_dir():
        return "a file, not a folder"
    names = sorted(path.name + "/" * path.is_dir() for path in root.iterdir())
    return ", ".join(names[:10]) + (", ..." if len(names) > 10 else "") or "nothing"


def with_classes(listing: Listing, classes: tuple[str, ...], expected: str) -> Listing:
    """The listing's one target in the set's own spelling and order; `surprise_positive` is `positive surprise`."""

    def words(name: str) -> frozenset[str]:
        return frozenset(re.split(r"[ _-]", labels.fold(name)))

    indices = {words(name): float(index) for index, name in enumerate(classes)}
    found = [target for target in listing.targets if set(map(words, target.classes)) == indices.keys()]
    if len(found) != 1 or found[0].kind is not Kind.CLASS:
        seen = "; ".join(", ".join(target.classes[:20]) or target.name for target in listing.targets)
        raise EmotionError(f"expected {expected}, with the classes {', '.join(classes)}; found {seen}")
    moved, name = [indices[words(name)] for name in found[0].classes], found[0].name

    def reordered(shares: Label) -> Label:
        return tuple(share for _, share in sorted(zip(moved, shares, strict=True)))

    examples = [
        dataclasses.replace(
            example,
            labels={"emotion": (moved[int(index)],)},
            votes={"emotion": reordered(example.votes[name])} if name in example.votes else {},
            answers={"emotion": tuple(map(reordered, example.answers.get(name, ())))} if example.answers else {},
        )
        for example in listing.examples
        if not math.isnan(index := example.labels[name][0])
    ]
    skipped = listing.skipped.copy()
    skipped["no label"] += len(listing.examples) - len(examples)
    target = Target("emotion", Kind.CLASS, classes)
    return dataclasses.replace(listing, targets=(target,), examples=examples, skipped=+skipped)
