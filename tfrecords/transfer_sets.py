"""The sets that A4Net's features are probed on, UnBiasedEmo and SE30K8, each with its fixed classes."""

import dataclasses
import math
import re
from pathlib import Path

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind, Target
from emotion_tf.tfrecords import folders, table
from emotion_tf.tfrecords.listing import Listing

UNBIASEDEMO = ("anger", "fear", "joy", "love", "sadness", "surprise")
SE30K8 = ("anger", "disgust", "fear", "happiness", "neutral", "sadness", "negative surprise", "positive surprise")


def read_unbiasedemo(root: Path) -> Listing:
    """`images/<emotion>/<subject>/<file>` (Panda et al., ECCV 2018). It comes without a split."""
    listing = folders.read(root / "images" if (root / "images").is_dir() else root)
    return _with_classes(listing, UNBIASEDEMO, f"UnBiasedEmo's images/<emotion>/<subject>/<file> in {root}")


def read_se30k8(source: Path, options: table.TableOptions) -> Listing:
    """Class folders or a label table, since its pictures were never released (Wei et al., CVPR 2020)."""
    listing = folders.read(source) if source.is_dir() else table.read(source, options)
    return _with_classes(listing, SE30K8, f"SE30K8 as class folders or a label table in {source}")


def _with_classes(listing: Listing, classes: tuple[str, ...], expected: str) -> Listing:
    """The listing's one target in the set's own spelling and order; `surprise_positive` is `positive surprise`."""

    def words(name: str) -> frozenset[str]:
        return frozenset(re.split(r"[ _-]", labels.fold(name)))

    indices = {words(name): float(index) for index, name in enumerate(classes)}
    found = [target for target in listing.targets if set(map(words, target.classes)) == indices.keys()]
    if len(found) != 1 or found[0].kind is not Kind.CLASS:
        seen = "; ".join(", ".join(target.classes[:20]) or target.name for target in listing.targets)
        raise EmotionError(f"expected {expected}, with the classes {', '.join(classes)}; found {seen}")
    moved = [indices[words(name)] for name in found[0].classes]
    examples = [
        dataclasses.replace(example, labels={"emotion": (moved[int(index)],)})
        for example in listing.examples
        if not math.isnan(index := example.labels[found[0].name][0])
    ]
    skipped = listing.skipped.copy()
    skipped["no label"] += len(listing.examples) - len(examples)
    target = Target("emotion", Kind.CLASS, classes)
    return dataclasses.replace(listing, targets=(target,), examples=examples, skipped=+skipped)
