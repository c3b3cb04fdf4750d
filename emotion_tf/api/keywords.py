"""The keywords of the Python functions. Each is a flag, and takes a value or the text that the flag takes."""

import dataclasses
import numbers
import os
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypedDict, TypeVar

from emotion_tf.errors import EmotionError

Location: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = Sequence[str]
Settings = TypeVar("Settings")

_SWITCHES = {"true": True, "1": True, "false": False, "0": False}


class SourceKeywords(TypedDict, total=False):
    pictures: Location | None
    path_column: str | None
    split_column: str | None
    group_column: str | None
    group_pattern: str | None
    rater_column: str | None
    box_columns: Names
    box_format: str | None
    missing_values: Names
    sheet: str | None
    encoding: str | None
    class_columns: Names
    multilabel_columns: Names
    number_columns: Names
    vote_columns: Names
    ranked_columns: Names
    ignore_columns: Names
    rating_scale: Sequence[float] | None
    val_fraction: float
    test_fraction: float
    weight: float
    class_groups: Mapping[str, Names] | Names


class TrainKeywords(SourceKeywords, total=False):
    flagfile: Location
    overwrite: bool
    task: str
    backbone: str
    pretrained: bool
    weights: Location | None
    image_size: int | None
    faces: bool
    targets: Names
    branches: Names
    hidden_layer: bool
    fine_tune: bool
    probe: Location | None
    epochs: int | None
    batch_size: int | None
    accumulate: int
    learning_rate: float | None
    optimizer: str
    step_epochs: int
    schedule: str
    weight_decay: float
    min_crop_area: float
    dropout: float | None
    precision: str
    loss_weights: Sequence[float] | None
    seed: int
    class_mix: Mapping[str, float] | None
    terms: str
    context: Location | None
    body: Location | None
    face: Location | None
    context_weights: Location | None
    body_weights: Location | None
    body_size: int | None
    train_branches: Names
    fusion: str
    class_weights: str
    margin: float
    label_table: Location | None
    stand_out: int | None
    strategy: str
    cpu_devices: int
    checkpoint_seconds: float
    samples: int
    profile: bool
    engine: str


def check_known(keywords: Mapping[str, Any], known: Any) -> None:
    if unknown := keywords.keys() - known.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def settings(kind: type[Settings], keywords: Mapping[str, Any]) -> Settings:
    """A dataclass from those of the keywords that name its fields."""
    hints, found = typing.get_type_hints(kind), {}
    for name in (field.name for field in dataclasses.fields(kind) if field.name in keywords):  # type: ignore[arg-type]
        try:
            found[name] = _as(hints[name], keywords[name])
        except (TypeError, ValueError, KeyError):
            raise EmotionError(
                f"--{name} cannot be {keywords[name]!r}: `emotion-tf train --help` says what can"
            ) from None
    return kind(**found)


def _as(hint: Any, value: Any) -> Any:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is types.UnionType:
        return None if value is None else _as(parts[0], value)
    if origin is tuple:
        return tuple(_as(parts[0], item) for item in _items(value))
    if origin is Mapping:
        pairs = value.items() if isinstance(value, Mapping) else (item.rsplit(":", 1) for item in _items(value))
        return {name: _as(parts[1], share) for name, share in pairs}
    if hint is bool:
        return _SWITCHES[str(value).lower()]
    if hint is int and not isinstance(value, str | numbers.Integral):
        raise TypeError
    return os.fspath(value) if hint is str else hint(value)


def _items(value: Any) -> list[Any]:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else list(value)
