"""What a source holds, before any picture is opened."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

from emotion_tf import labels
from emotion_tf.labels import Kind, Target

Label = tuple[float, ...]


@dataclasses.dataclass(frozen=True, slots=True)
class Example:
    """`path` is relative to the listing's root. `split` is None unless the source states it."""

    path: str
    labels: Mapping[str, Label]
    split: str | None = None
    group: str | None = None


@dataclasses.dataclass(frozen=True)
class Listing:
    """`notes` say how the source was read; `skipped` counts what was left out, by reason."""

    root: Path
    targets: tuple[Target, ...]
    examples: Sequence[Example]
    skipped: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    notes: Sequence[str] = ()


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
