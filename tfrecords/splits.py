"""Splits that stay put as data is added."""

import dataclasses
import hashlib
import re
from collections.abc import Sequence

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.tfrecords.listing import Example

TRAIN, VAL, TEST = SPLITS = ("train", "val", "test")
_SPELLINGS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev", "publictest"), VAL),
    **dict.fromkeys(("test", "testing", "privatetest"), TEST),
}


def split_named(name: str) -> str | None:
    return _SPELLINGS.get(labels.fold(name))


def split_in(name: str) -> str | None:
    """The one split that a file's or folder's name mentions, as `training_set`, `seg_test` and `val2017` do."""
    words = (re.sub(r"(set|data|images)$", "", word) for word in re.findall(r"[a-z]+", name.lower()))
    found = set(map(split_named, words)) - {None}
    return found.pop() if len(found) == 1 else None


@dataclasses.dataclass(frozen=True)
class Fractions:
    """The shares held out where the source states no split."""

    val: float = 0.1
    test: float = 0.1

    def __post_init__(self) -> None:
        if not (self.val >= 0 and self.test >= 0 and self.val + self.test < 1):
            raise EmotionError(f"expected held-out fractions that sum to under 1; got {self.val} and {self.test}")


def lot(key: str) -> float:
    """A number in [0, 1) that depends on nothing but the key."""
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:6]) / 2**48


def families(examples: Sequence[Example], digests: Sequence[str]) -> list[str]:
    """A key for each example, shared by all that identical files or a group tie together."""
    parents: dict[str, str] = {}

    def root(key: str) -> str:
        while (parent := parents.get(key, key)) != key:
            parents[key] = key = parents.get(parent, parent)
        return key

    for example, digest in zip(examples, digests, strict=True):
        if example.group:
            # "group" sorts before "picture", so a new picture never changes its group's key.
            first, second = sorted((root(f"group {example.group}"), root(f"picture {digest}")))
            parents[second] = first
    return [root(f"picture {digest}") for digest in digests]


def assign(examples: Sequence[Example], keys: Sequence[str], fractions: Fractions) -> list[str]:
    """Each example's split: the stated one, else that of its family, else drawn by the family's lot."""
    stated = {key: example.split for example, key in zip(examples, keys, strict=True) if example.split}

    def drawn(key: str) -> str:
        number = lot(key)
        return TEST if number < fractions.test else VAL if number < fractions.test + fractions.val else TRAIN

    return [example.split or stated.get(key) or drawn(key) for example, key in zip(examples, keys, strict=True)]
