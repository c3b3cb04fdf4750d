"""Class folders: `<class>/...`, `<split>/<class>/...` or `<class>/<split>/...`, under any wrapping folders."""

import collections
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.media import files
from emotion_tf.tfrecords import splits
from emotion_tf.tfrecords.listing import Example, Listing, class_labels

SYSTEM_FOLDERS = (".", "__MACOSX", "@eaDir")
_LAYOUT = "<class>/<picture> or <split>/<class>/<picture>"
_CONTAINER = re.compile(r"(.*[ _-])?(images?|imgs?|photos|pictures|pics|data|dataset)", re.IGNORECASE)
_BATCH = re.compile(r"(batch|part|day|session|shoot|set|images|video)[ _-]?\d+|\d{4}[\d _-]*", re.IGNORECASE)
_UNLABELLED = re.compile(r"(.*[ _-])?(pred|predict|predictions?|unlabell?ed)", re.IGNORECASE)
_EMOTION_WORDS = {*map(labels.fold, (*labels.EMOTIONS, *labels.FER_CLASSES, *labels.CATEGORIES)), "joy"}

# A picture's path, and the folders above it that are yet to be given a meaning.
Placed = tuple[str, tuple[str, ...]]


def has_classes(root: Path) -> bool:
    try:
        classes = read(root).targets[0].classes
    except EmotionError:
        return False
    return len(classes) > 1 and not any(map(_CONTAINER.fullmatch, classes)) and not all(map(_BATCH.fullmatch, classes))


def read(root: Path) -> Listing:
    if not root.is_dir():
        raise EmotionError(f"expected a folder laid out as {_LAYOUT}; {root} is not a folder")
    skipped: collections.Counter[str] = collections.Counter()
    placed = []
    for found in files.pictures_in(str(root), skipped):
        path = Path(found).relative_to(root)
        if any(folder.startswith(SYSTEM_FOLDERS) for folder in path.parts[:-1]):
            skipped["in a hidden folder"] += 1
        elif len(path.parts) < 2:
            skipped["outside any class folder"] += 1
        else:
            placed.append((path.as_posix(), path.parts[:-1]))
    # An archive unpacks into a folder of its own, or two.
    while len(tops := _tops(placed)) == 1 and not splits.split_in(*tops) and all(above[1:] for _, above in placed):
        placed = _below(placed)

    rows = [(path, above[0], split) for split, part in _by_split(root, placed) for path, above in part if above]
    skipped["outside any class folder"] += len(placed) - len(rows)
    if not rows:
        found = ", ".join(f"{count} {reason}" for reason, count in (+skipped).items()) or "nothing"
        raise EmotionError(f"expected {root} to be laid out as {_LAYOUT}; found {found}")
    target, found_labels = class_labels("emotion", [name for _, name, _ in rows])
    examples = [
        Example(path, {target.name: own}, split) for (path, _, split), own in zip(rows, found_labels, strict=True)
    ]
    return Listing(root, (target,), examples, +skipped)


def _tops(placed: Iterable[Placed]) -> set[str]:
    return {above[0] for _, above in placed if above}


def _below(placed: Iterable[Placed]) -> list[Placed]:
    return [(path, above[1:]) for path, above in placed]


def _by_split(root: Path, placed: Sequence[Placed]) -> list[tuple[str | None, Sequence[Placed]]]:
    """The pictures of each split, with their class's folder first."""
    tops = _tops(placed)
    others = {top for top in tops if not splits.split_in(top) and not _UNLABELLED.fullmatch(top)}
    if not others:
        named = [top for top in sorted(tops) if splits.split_in(top)]
        return [(splits.split_in(top), _unwrapped([own for own in placed if own[1][0] == top])) for top in named]
    # A class may be called "train" or "test tube"; a split is told from it by the class folders inside.
    nested = {above[0] for _, above in placed if above[1:] and splits.split_in(above[0])}
    if any(map(splits.split_named, nested)) or len(set(map(splits.split_in, nested))) > 1:
        raise EmotionError(
            f"{root} mixes split folders ({', '.join(sorted(nested))}) with others "
            f"({', '.join(sorted(others))}): expected {_LAYOUT}"
        )
    if all(above[1:] for _, above in placed):
        inner = _tops(_below(placed))
        if all(map(splits.split_named, inner)):
            return [(splits.split_named(own[1][1]), [own]) for own in placed]
        emotions = set(map(labels.fold, inner)) & _EMOTION_WORDS
        if len(emotions) > max(1, len(inner) / 2) and _EMOTION_WORDS.isdisjoint(map(labels.fold, tops)):
            raise EmotionError(
                f"in {root}, the classes seem to be {', '.join(sorted(emotions))}, inside {', '.join(sorted(tops))}. "
                "Name those outer folders train, val and test, or give each as its own --data"
            )
    return [(None, placed)]


def _unwrapped(placed: Sequence[Placed]) -> list[Placed]:
    """What is in a split's folder, and in any `train/train/` or `train/images/` that wraps it again."""
    inside = _below(placed)
    if len(tops := _tops(inside)) == 1 and (splits.split_in(top := tops.pop()) or _CONTAINER.fullmatch(top)):
        return _unwrapped(inside)
    return inside
