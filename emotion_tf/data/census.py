"""What records hold, counted as they are written and put into words."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from emotion_tf import labels
from emotion_tf.labels import Kind, Target
from emotion_tf.tfrecords import agreement, splits
from emotion_tf.tfrecords.listing import Example

_SHOWN_CLASSES = 40

BySplit = Mapping[str, Sequence[Example]]
Counts = dict[str, dict[str, list[int]]]
Figures = dict[str, dict[str, float]]


def class_counts(targets: Sequence[Target], examples: BySplit) -> Counts:
    """By split and target, how many examples have each class."""

    def count(target: Target, values: np.ndarray) -> list[int]:
        if target.kind is Kind.CLASS:
            return np.bincount(values[~np.isnan(values)].astype(int), minlength=len(target.classes)).tolist()
        return (values == 1).sum(axis=0).tolist()

    return {
        split: {target.name: count(target, _labels(target, own)) for target in targets if target.classes}
        for split, own in examples.items()
    }


def ranges(targets: Sequence[Target], examples: BySplit) -> Figures:
    found = {}
    for target in (target for target in targets if target.kind is Kind.NUMBER):
        values = np.concatenate([_labels(target, own) for own in examples.values()])
        if len(known := values[~np.isnan(values)]):
            found[target.name] = {"low": float(known.min()), "high": float(known.max()), "count": len(known)}
    return found


def agreements(targets: Sequence[Target], examples: BySplit) -> dict[str, Figures]:
    found = {
        split: {target.name: figures for target in targets if (figures := agreement.of(target, own))}
        for split, own in examples.items()
    }
    return {split: figures for split, figures in found.items() if figures}


def _labels(target: Target, examples: Sequence[Example]) -> np.ndarray:
    return np.array([example.labels[target.name] for example in examples])


def class_lines(target: Target, counts: Counts) -> Iterator[str]:
    """A small table of a target's classes by split, and those that training would never see."""
    by_split = {split: own[target.name] for split, own in counts.items() if target.name in own}
    if not by_split or target.name in labels.PRETEXT:
        return
    names = [name + _stands_for(target, name) for name in target.classes[:_SHOWN_CLASSES]]
    width = max(len(target.name), *(len(name) + 2 for name in names))
    yield target.name.ljust(width) + "".join(f"{split:>8}" for split in by_split)
    for place, name in enumerate(names):
        yield f"  {name}".ljust(width) + "".join(f"{own[place]:8}" for own in by_split.values())
    if len(target.classes) > len(names):
        yield f"  and {len(target.classes) - len(names)} more"
    trained = by_split.get(splits.TRAIN, [0] * len(target.classes))
    if unseen := [
        name for name, count in zip(target.classes, trained, strict=True) if not count and target.members(name)
    ]:
        more = f" and {len(unseen) - _SHOWN_CLASSES} more" if unseen[_SHOWN_CLASSES:] else ""
        yield f"No training picture has the {target.name} {', '.join(unseen[:_SHOWN_CLASSES])}{more}"


def _stands_for(target: Target, name: str) -> str:
    members = target.members(name)
    return "" if members == (name,) else f" (as {' + '.join(members)})" if members else " (left out)"
