"""Several sets' targets as one model's, and their labels in its terms. Classes are matched by name."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind, Target, distinct_classes, fold


def merged(theirs: Sequence[Target]) -> tuple[Target, ...]:
    """Every target once. Sets that share a target's name share the target, with all their classes and groups."""
    found = []
    for name in dict.fromkeys(target.name for target in theirs):
        first, *others = alike = [target for target in theirs if target.name == name]
        if any((first.kind, first.bounds) != (other.kind, other.bounds) for other in others):
            raise EmotionError(f"the data sets disagree on what {name!r} is: its kind or its scale differs")
        if first.groups or any(other != first for other in others):
            classes = distinct_classes(
                member for target in alike for each in target.classes for member in target.members(each)
            )
            first = with_groups(dataclasses.replace(first, classes=classes, groups=()), alike)
        found.append(first)
    return tuple(found)


def with_groups(ours: Target, theirs: Sequence[Target]) -> Target:
    """A model's target, with an answer for each group of its classes that the sets' labels name."""
    groups: dict[tuple[str, ...], str] = {}
    for target in theirs:
        for name, members in zip(target.classes, _members(target, ours), strict=True):
            if len(members) > 1 and members not in groups:
                taken = fold(name) in map(fold, (*ours.classes, *groups.values()))
                groups[members] = "+".join(members) if taken else name
    return dataclasses.replace(ours, groups=tuple((name, members) for members, name in groups.items()))


def offered_all(own: Target, others: Sequence[Target]) -> bool:
    """Whether a set's labels rule out the classes that it lacks.

    Those were never asked about, so they do not. But a lone class is no choice, and sets that share no class could
    not otherwise be weighed against each other.
    """
    covered = [{fold(member) for name in each.classes for member in each.members(name)} for each in (own, *others)]
    answers = {frozenset(map(fold, own.members(name))) for name in own.classes} - {frozenset()}
    return len(answers) < 2 or (bool(others) and not covered[0] & set().union(*covered[1:]))


def translate(values: np.ndarray, source: Target, target: Target, offered_all: bool = False) -> np.ndarray:
    """Labels or votes of `source` as labels of `target`, which must have its groups."""
    if source.kind is not target.kind:
        raise EmotionError(f"{source.name!r} is a {source.kind} target in the data, but a {target.kind} in the model")
    if target.kind is Kind.NUMBER:
        return values
    members = _members(source, target)
    if target.kind is Kind.MULTILABEL:
        moved = np.full((len(values), len(target.classes)), np.nan, np.float32)
        for column, names in zip(values.T, members, strict=True):
            for index in map(target.classes.index, names):
                moved[:, index] = np.fmax(moved[:, index], column)
        return moved

    moves = np.array([[target.members(answer) == names for answer in target.answers] for names in members], np.float32)
    offered, membership = moves.sum(axis=0) > 0, target.membership()
    times_covered = membership[offered].sum(axis=0)
    if times_covered.max() > 1:
        twice = target.classes[times_covered.argmax()]
        raise EmotionError(f"--class_groups puts {twice!r} in two different answers of one set")
    offered[: len(target.classes)] |= offered_all & (times_covered == 0)
    if values.shape[1] == 1:
        places = np.nan_to_num(values[:, 0], nan=-1).astype(int)
        if offered[: len(target.classes)].all():  # An index, which takes far less room where classes are many.
            return np.append(np.where(moves.any(axis=1), moves.argmax(axis=1), np.nan), np.nan)[places, None].astype(
                "f4"
            )
        shares = np.vstack([moves, np.zeros_like(moves[0])])[places]
    else:
        shares = np.nan_to_num(values) @ moves
    totals = shares.sum(axis=1, keepdims=True)
    return np.where(offered & (totals > 0), shares / np.maximum(totals, 1e-12), np.nan).astype(np.float32)


def _members(source: Target, target: Target) -> list[tuple[str, ...]]:
    """For each of the source's classes, those of `target` that it stands for, in that order and spelling."""
    wanted = [{fold(member): member for member in source.members(name)} for name in source.classes]
    known = {fold(name): index for index, name in enumerate(target.classes)}
    if unknown := [name for each in wanted for key, name in each.items() if key not in known]:
        raise EmotionError(
            f"the data has classes that the model lacks: {', '.join(unknown[:10])}. The model's are "
            f"{', '.join(target.classes[:30])}. --class_groups can rename a class, or leave it out"
        )
    return [tuple(target.classes[index] for index in sorted(map(known.__getitem__, each))) for each in wanted]
