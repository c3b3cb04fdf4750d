"""EmoSet-118K (Yang et al., ICCV 2023), as its download unpacks."""

import collections
import json
import math
from pathlib import Path
from typing import Any

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind, Target
from emotion_tf.system import progress
from emotion_tf.tfrecords import splits
from emotion_tf.tfrecords.listing import Example, Label, Listing, describe_folder

EMOTION = Target("emotion", Kind.CLASS, labels.EMOTIONS)
_EXPECTED = ("train.json", "val.json", "test.json", "image", "annotation")
# More than this share of listed files missing is an unfinished download, not a few lost files.
_MAX_MISSING = 0.1
_INDICES = {
    target.name: {labels.fold(name): float(index) for index, name in enumerate(target.classes)}
    for target in (EMOTION, *labels.ATTRIBUTES.values())
}


def looks_like(root: Path) -> bool:
    return (root / "train.json").is_file() or ((root / "image").is_dir() and (root / "annotation").is_dir())


def read(root: Path) -> Listing:
    if missing := [name for name in _EXPECTED if not (root / name).exists()]:
        raise EmotionError(
            f"expected EmoSet's {', '.join(_EXPECTED)} in {root}; it lacks {', '.join(missing)}. "
            f"Found {describe_folder(root)}"
        )
    rows = [(split, *row) for split in splits.SPLITS for row in _rows(root / f"{split}.json")]
    _check_complete(root, [image for *_, image, _ in rows])
    _check_complete(root, [annotation for *_, annotation in rows])

    examples, masked = [], collections.Counter[str]()
    with progress.bar("Reading annotations", len(rows)) as bar:
        for split, emotion, image, annotation in rows:
            found = _attributes(root / annotation, masked) | {EMOTION.name: (_INDICES[EMOTION.name][emotion],)}
            examples.append(Example(image, found, split))
            bar.update()
    notes = [f"{count} labels left out: {cause}" for cause, count in masked.items()]
    return Listing(root, (EMOTION, *labels.ATTRIBUTES.values()), examples, notes=notes)


def _rows(path: Path) -> list[tuple[str, str, str]]:
    """(emotion, image, annotation), from rows with or without an id in second place."""
    try:
        rows = json.loads(path.read_bytes())
    except ValueError as error:
        raise EmotionError(f"expected a JSON list in {path}: {error}") from error
    for row in rows if isinstance(rows, list) else [rows]:
        well_formed = isinstance(row, list) and len(row) in (3, 4) and all(isinstance(row[i], str) for i in (0, -2, -1))
        if not well_formed or labels.fold(row[0]) not in labels.EMOTIONS:
            raise EmotionError(
                f"expected rows of [emotion, image, annotation] or [emotion, id, image, annotation] in {path}, "
                f"with one of {', '.join(labels.EMOTIONS)}; found {str(row)[:200]}"
            )
    return [(labels.fold(row[0]), row[-2], row[-1]) for row in rows]


def _check_complete(root: Path, paths: list[str]) -> None:
    missing = [path for path in paths if not (root / path).is_file()]
    absent = sorted({str(Path(path).parent) for path in missing if not (root / path).parent.is_dir()})
    if absent or len(missing) > max(_MAX_MISSING * len(paths), 2):
        raise EmotionError(
            f"{root} is incomplete: expected the {len(paths)} files that its split files list, and found "
            f"{len(paths) - len(missing)}. It lacks {', '.join((absent or missing)[:5])}"
        )


def _attributes(path: Path, masked: collections.Counter[str]) -> dict[str, Label]:
    try:
        annotation = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        masked["the annotation is missing or damaged"] += len(labels.ATTRIBUTES)
        return {name: target.missing for name, target in labels.ATTRIBUTES.items()}
    found = {}
    for name, target in labels.ATTRIBUTES.items():
        value = _encode(target, annotation.get(name))
        if value is None:
            masked[f"the {name} is not one of EmoSet's"] += 1
        found[name] = target.missing if value is None else (value,)
    return found


def _encode(target: Target, value: Any) -> float | None:
    """An absent class is A4Net's `unknown`, and an absent number is masked."""
    if target.kind is Kind.CLASS:
        return _INDICES[target.name].get(labels.fold(str(value or labels.UNKNOWN)).replace(" ", "_"))
    if value is None:
        return math.nan
    return float(value) if isinstance(value, int | float) and 0 <= value <= 1 else None
