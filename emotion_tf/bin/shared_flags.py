"""Flags that several binaries take."""

import dataclasses
from typing import TypeVar

from absl import flags

from emotion_tf.engines.selection import ENGINES
from emotion_tf.errors import EmotionError
from emotion_tf.tfrecords.layouts import SourceOptions
from emotion_tf.tfrecords.splits import Fractions
from emotion_tf.tfrecords.table import TableOptions

Options = TypeVar("Options")


def define_engine(values: flags.FlagValues) -> None:
    flags.DEFINE_enum("engine", "auto", ENGINES, "int8 on the CPU, or float Keras; auto takes Keras on a GPU.", values)


def define_threads(values: flags.FlagValues) -> None:
    flags.DEFINE_integer("threads", None, "The cores to use; else all that the process may.", 1, 1024, values)


def define_model(values: flags.FlagValues, engine: bool = True) -> None:
    flags.DEFINE_string("model", "picture", "A run's folder, or a shipped model: picture, people or face.", values)
    if engine:
        define_engine(values)


def define_source(values: flags.FlagValues) -> None:
    flags.DEFINE_string("path_column", None, "A table's column of picture paths.", values)
    flags.DEFINE_string("split_column", None, "A table's column that says train, val or test.", values)
    flags.DEFINE_string("group_column", None, "A table's column whose equal rows stay in one split.", values)
    flags.DEFINE_string(
        "group_pattern", None, "A regular expression; paths with equal matches stay in one split.", values
    )
    flags.DEFINE_list("class_columns", [], "Columns that hold one class.", values)
    flags.DEFINE_list("multilabel_columns", [], "Columns that list several classes, or say yes or no for one.", values)
    flags.DEFINE_list("number_columns", [], "Columns that hold numbers.", values)
    flags.DEFINE_list("ignore_columns", [], "Columns that are not labels.", values)
    flags.DEFINE_list(
        "rating_scale", None, "LOW,HIGH of a table's valence, arousal and dominance, to map onto 1 to 10.", values
    )
    flags.DEFINE_float("val_fraction", Fractions.val, "The share for val, where the data has no split.", 0, 1, values)
    flags.DEFINE_float(
        "test_fraction", Fractions.test, "The share for test, where the data has no split.", 0, 1, values
    )


def source_options(values: flags.FlagValues) -> SourceOptions:
    scale = numbers(values, "rating_scale", 2)
    if scale and not scale[0] < scale[1]:
        raise EmotionError("expected --rating_scale=LOW,HIGH with LOW below HIGH")
    table = from_flags(TableOptions, values, rating_scale=scale)
    return SourceOptions(table, Fractions(values.val_fraction, values.test_fraction), values.group_pattern)


def from_flags(options: type[Options], values: flags.FlagValues, **given: object) -> Options:
    """A frozen dataclass whose fields, apart from those given, are the flags of the same names."""
    found = {field.name: values[field.name].value for field in dataclasses.fields(options) if field.name not in given}  # type: ignore[arg-type]
    return options(
        **{name: tuple(value) if isinstance(value, list) else value for name, value in found.items()} | given
    )


def numbers(values: flags.FlagValues, name: str, count: int) -> tuple[float, ...] | None:
    if not (cells := values[name].value):
        return None
    try:
        if len(cells) == count:
            return tuple(map(float, cells))
    except ValueError:
        pass
    raise EmotionError(f"expected {count} numbers in --{name}; got {','.join(cells)}")


def require(values: flags.FlagValues, *names: str) -> None:
    if missing := [f"--{name}" for name in names if not values[name].value]:
        raise EmotionError(f"{' and '.join(missing)} must be given; --help shows an example")
