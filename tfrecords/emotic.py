"""EMOTIC (Kosti, Alvarez, Recasens and Lapedriza, 2019): where its files lie, and its people as examples."""

import collections
import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind, Target
from emotion_tf.tfrecords import emotic_forms, sheet, splits
from emotion_tf.tfrecords.emotic_forms import Annotation
from emotion_tf.tfrecords.listing import Example, Label, Listing, PersonBox, describe_folder

EMOTIONS = Target("emotions", Kind.MULTILABEL, labels.CATEGORIES)
RATINGS = tuple(Target(name, Kind.NUMBER, bounds=labels.RATING_SCALE) for name in labels.DIMENSIONS)
PRETEXT = tuple(Target(name, Kind.CLASS, classes) for name, classes in labels.PRETEXT.items())

_LABEL_FOLDER = re.compile(r".*annotations|annots_arrs|emotic_pre", re.IGNORECASE)
_PICTURE_FOLDERS = ("mscoco/images", "framesdb/images", "emodb_small/images", "ade20k/images")
_ARRAYS = "img_arrs"


def looks_like(source: Path) -> bool:
    return bool(_label_files(source))


def read(source: Path) -> Listing:
    if not (files := _label_files(source)):
        raise EmotionError(
            "expected EMOTIC's Annotations.mat, or CSV files with the columns BBox and Categorical_Labels, or X_min "
            f"and Arr_name; {source} has {describe_folder(source)}"
        )
    annotations = [annotation for file in files for annotation in emotic_forms.read(file, splits.split_in(file.stem))]
    root = _picture_root(files[0].absolute().parent, annotations)
    examples, skipped = [], collections.Counter[str]()
    remarks = collections.Counter[str]()
    for annotation in annotations:
        found = labels_of(annotation)
        remarks["without a category"] += not annotation.categories
        remarks["without a full VAD rating"] += any(math.isnan(found[name][0]) for name in labels.DIMENSIONS)
        if len(annotation.box) != 4 or not all(map(math.isfinite, annotation.box)):
            skipped["no box"] += 1
        else:
            path, person = _located(root, annotation)
            # Kaggle's copy stores a picture again for each person, so only its name keeps them in one split.
            examples.append(Example(path, found, annotation.split, annotation.name, person))
    notes = [f"{len(annotations)} people in {', '.join(file.name for file in files)}; pictures under {root}"]
    return Listing(root, (EMOTIONS, *RATINGS, *PRETEXT), examples, skipped, notes, +remarks)


def labels_of(annotation: Annotation) -> dict[str, Label]:
    """Names are matched whatever their case. What is absent or off the scale is masked."""
    named = set(map(_key, annotation.categories))
    if unknown := [name for name in annotation.categories if _key(name) not in _CATEGORY_KEYS]:
        raise EmotionError(f"{annotation.where}: expected EMOTIC's categories; got {', '.join(map(repr, unknown))}")
    found = {EMOTIONS.name: tuple(float(key in named) for key in _CATEGORY_KEYS) if named else EMOTIONS.missing}
    low, high = labels.RATING_SCALE
    for target, value in zip(RATINGS, annotation.ratings, strict=True):
        found[target.name] = (value,) if low <= value <= high else target.missing
    for target, name in zip(PRETEXT, (annotation.gender, annotation.age), strict=True):
        keys = list(map(_key, target.classes))
        found[target.name] = (float(keys.index(_key(name))),) if _key(name) in keys else target.missing
    return found


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", labels.fold(name))


_CATEGORY_KEYS = dict.fromkeys(map(_key, labels.CATEGORIES))


def _label_files(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source] if source.suffix.lower() == ".mat" or _is_table(source) else []
    folders = [source, *(inner for outer in _label_folders(source) for inner in (outer, *_label_folders(outer)))]
    found = [sorted(folder.iterdir()) for folder in folders if folder.is_dir()]
    if original := [path for paths in found for path in paths if path.name.lower() == "annotations.mat"]:
        return original[:1]
    tables = (
        [path for path in paths if path.suffix.lower() in (".csv", ".tsv") and _is_table(path)] for paths in found
    )
    # Kaggle's copy adds rows to train that the official split lacks. They are read when their file is named.
    first = next(filter(None, tables), [])
    return [path for path in first if "extra" not in path.stem.lower()] or first


def _label_folders(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if _LABEL_FOLDER.fullmatch(path.name) and path.is_dir()]


def _is_table(path: Path) -> bool:
    return any(sheet.mentions(path, columns) for columns in emotic_forms.TELLING_COLUMNS)


def _picture_root(folder: Path, annotations: Sequence[Annotation]) -> Path:
    roots = [above / below for above in (folder, *folder.parents[:2]) for below in ("", "emotic", "emotic/emotic")]
    sample = annotations[:: len(annotations) // 200 + 1]
    hits = [sum(os.path.isfile(root / _located(root, annotation)[0]) for annotation in sample) for root in roots]
    if not any(hits):
        example = next(_candidates(annotations[0])) if annotations else "any picture"
        raise EmotionError(f"expected EMOTIC's pictures in or beside {folder}, such as emotic/{example}; found none")
    return roots[hits.index(max(hits))]


def _candidates(annotation: Annotation) -> Iterator[str]:
    folders = _PICTURE_FOLDERS if annotation.folder is None else [annotation.folder.replace("\\", "/")]
    return (Path(folder, annotation.name).as_posix() for folder in folders)


def _located(root: Path, annotation: Annotation) -> tuple[str, PersonBox]:
    """The original picture, else what Kaggle's copy has in its place: small arrays of the picture and the body."""
    if not (stand_in := annotation.stand_in):
        return next(_candidates(annotation)), PersonBox(annotation.box)
    if original := next((path for path in _candidates(annotation) if os.path.isfile(root / path)), None):
        return original, PersonBox(annotation.box)
    return f"{_ARRAYS}/{stand_in.picture}", PersonBox(annotation.box, stand_in.size, f"{_ARRAYS}/{stand_in.body}")
