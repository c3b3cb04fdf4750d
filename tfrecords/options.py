"""How a source is read, split and used, from flags, keywords or the text `PATH::flag=value`."""

import dataclasses
import math
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.tfrecords.splits import Fractions

BOX_FORMATS = ("corners", "xywh")

Groups = tuple[tuple[str, tuple[str, ...]], ...]


@dataclasses.dataclass(frozen=True)
class TableOptions:
    """How columns are read. Unless some label columns are named here, all are told by their contents."""

    path_column: str | None = None
    split_column: str | None = None
    group_column: str | None = None
    rater_column: str | None = None
    box_columns: tuple[str, ...] = ()
    class_columns: tuple[str, ...] = ()
    multilabel_columns: tuple[str, ...] = ()
    number_columns: tuple[str, ...] = ()
    vote_columns: tuple[str, ...] = ()
    ranked_columns: tuple[str, ...] = ()
    ignore_columns: tuple[str, ...] = ()
    rating_scale: tuple[float, float] | None = None
    missing_values: tuple[str, ...] = ()
    box_format: str | None = None
    pictures: str | None = None
    sheet: str | None = None
    encoding: str | None = None


@dataclasses.dataclass(frozen=True)
class SourceOptions:
    """`group_pattern` finds each picture's group in its path. No record depends on `weight` or `class_groups`."""

    table: TableOptions = dataclasses.field(default_factory=TableOptions)
    fractions: Fractions = dataclasses.field(default_factory=Fractions)
    group_pattern: str | None = None
    weight: float = dataclasses.field(default=1.0, repr=False)
    class_groups: Groups = dataclasses.field(default=(), repr=False)

    @classmethod
    def of(cls, **flags: Any) -> "SourceOptions":
        """From keywords named like the flags, each a value or the text that the flag takes."""
        return cls().with_flags(flags)

    def with_flags(self, flags: Mapping[str, Any]) -> "SourceOptions":
        given = {name: _parsed(name, value) for name, value in flags.items()}
        table = {name: given.pop(name) for name in _TABLE_FLAGS if name in given}
        fractions = Fractions(
            given.pop("val_fraction", self.fractions.val), given.pop("test_fraction", self.fractions.test)
        )
        return dataclasses.replace(self, table=dataclasses.replace(self.table, **table), fractions=fractions, **given)


def path_and_flags(data: str | os.PathLike[str]) -> tuple[Path, dict[str, str]]:
    """Cuts up `PATH::flag=value::flag=value`. The path is the longest opening that exists, else the shortest."""
    parts = re.split(r"::(?=-*\w+=)", os.fspath(data))
    end = next((end for end in range(len(parts), 1, -1) if os.path.exists("::".join(parts[:end]))), 1)
    flags: dict[str, str] = {}
    for name, value in (part.lstrip("-").split("=", 1) for part in parts[end:]):
        flags[name] = f"{flags[name]},{value}" if name in flags and name.endswith("_columns") else value
    return Path("::".join(parts[:end])), flags


def _parsed(name: str, value: Any) -> Any:
    if name not in _PARSERS:
        raise EmotionError(f"{name!r} is not a flag of a data set. They are {', '.join(FLAG_NAMES)}")
    parse, expected = _PARSERS[name]
    try:
        return parse(value)
    except (ValueError, TypeError):
        raise EmotionError(f"expected --{name} to be {expected}; got {value!r}") from None


def _text(value: Any) -> str | None:
    return os.fspath(value) if value else None


def _items(value: Any) -> tuple[str, ...]:
    """A flag that is repeated comes as a list of such texts."""
    text = value if isinstance(value, str) else ",".join(map(str, value or ()))
    return tuple(filter(None, map(str.strip, text.split(","))))


def _scale(value: Any) -> tuple[float, float] | None:
    if not (ends := _items(value)):
        return None
    low, high = map(float, ends)
    if not -math.inf < low < high < math.inf:
        raise ValueError
    return low, high


def _box_format(value: Any) -> str | None:
    if value and value not in BOX_FORMATS:
        raise ValueError
    return _text(value)


def _weight(value: Any) -> float:
    if not 0 < float(value) < math.inf:
        raise ValueError
    return float(value)


def _groups(value: Any) -> Groups:
    pairs = value.items() if isinstance(value, Mapping) else (item.split(":") for item in _items(value))
    groups = tuple(
        (name.strip(), _items(members.split("+") if isinstance(members, str) else members)) for name, members in pairs
    )
    if len({labels.fold(name) for name, _ in groups}) < len(groups):
        raise ValueError
    return groups


_TABLE_FLAGS = {field.name: field.default for field in dataclasses.fields(TableOptions)}
_PARSERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    **{name: (_items, "a list") if default == () else (_text, "text") for name, default in _TABLE_FLAGS.items()},
    "rating_scale": (_scale, "LOW,HIGH with LOW below HIGH"),
    "box_format": (_box_format, " or ".join(BOX_FORMATS)),
    "group_pattern": (_text, "text"),
    "val_fraction": (float, "a number"),
    "test_fraction": (float, "a number"),
    "weight": (_weight, "a number above 0"),
    "class_groups": (_groups, "like joy:awe+excitement,contempt: with each class once"),
}
FLAG_NAMES = tuple(_PARSERS)
# These say how records are used, so they hold for prepared ones too.
USE_FLAGS = ("weight", "class_groups")
