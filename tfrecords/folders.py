"""Class folders: `<class>/...` or `<split>/<class>/...`."""

import collections
from pathlib import Path

from emotion_tf.errors import EmotionError
from emotion_tf.media import files
from emotion_tf.tfrecords import splits
from emotion_tf.tfrecords.listing import Example, Listing, class_labels

_LAYOUT = "<class>/<picture> or <split>/<class>/<picture>"
_SYSTEM_FOLDERS = (".", "__MACOSX", "@eaDir")


def read(root: Path) -> Listing:
    if not root.is_dir():
        raise EmotionError(f"expected a folder laid out as {_LAYOUT}; {root} is not a folder")
    skipped: collections.Counter[str] = collections.Counter()
    paths = []
    for found in files.pictures_in(str(root), skipped):
        path = Path(found).relative_to(root)
        if any(folder.startswith(_SYSTEM_FOLDERS) for folder in path.parts[:-1]):
            skipped["in a hidden folder"] += 1
        elif len(path.parts) < 2:
            skipped["outside any class folder"] += 1
        else:
            paths.append(path)

    depth = 1 if _has_splits(root, paths) else 0
    skipped["outside any class folder"] += sum(len(path.parts) < depth + 2 for path in paths)
    paths = [path for path in paths if len(path.parts) >= depth + 2]
    if not paths:
        found = ", ".join(f"{count} {reason}" for reason, count in (+skipped).items()) or "nothing"
        raise EmotionError(f"expected {root} to be laid out as {_LAYOUT}; found {found}")

    target, labels = class_labels("emotion", [path.parts[depth] for path in paths])
    examples = [
        Example(path.as_posix(), {target.name: label}, splits.split_named(path.parts[0]) if depth else None)
        for path, label in zip(paths, labels, strict=True)
    ]
    return Listing(root, (target,), examples, +skipped)


def _has_splits(root: Path, paths: list[Path]) -> bool:
    tops = {path.parts[0] for path in paths}
    # A class may be called "train"; a split is told from it by the class folders inside.
    split_like = {path.parts[0] for path in paths if len(path.parts) > 2 and splits.split_named(path.parts[0])}
    others = {top for top in tops if not splits.split_named(top)}
    if split_like and others:
        raise EmotionError(
            f"{root} mixes split folders ({', '.join(sorted(split_like))}) with others "
            f"({', '.join(sorted(others))}): expected {_LAYOUT}"
        )
    return not others
