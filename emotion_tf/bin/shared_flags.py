"""Flags that several binaries take."""

import dataclasses
from typing import TypeVar

from absl import flags

from emotion_tf.engines.selection import ENGINES
from emotion_tf.errors import EmotionError

Options = TypeVar("Options")


def define_engine(values: flags.FlagValues) -> None:
    flags.DEFINE_enum("engine", "auto", ENGINES, "int8 on the CPU, or float Keras; auto takes Keras on a GPU.", values)


def define_threads(values: flags.FlagValues) -> None:
    flags.DEFINE_integer("threads", None, "The cores to use; else all that the process may.", 1, 1024, values)


def define_model(values: flags.FlagValues, engine: bool = True) -> None:
    flags.DEFINE_string("model", "picture", "A run's folder, or a shipped model: picture, people or face.", values)
    flags.DEFINE_bool("fast", False, "Take the distilled trunk, which is quicker and a little less accurate.", values)
    if engine:
        define_engine(values)


def from_flags(options: type[Options], values: flags.FlagValues, **given: object) -> Options:
    """A frozen dataclass whose fields, apart from those given, are the flags of the same names."""
    found = {field.name: values[field.name].value for field in dataclasses.fields(options) if field.name not in given}  # type: ignore[arg-type]
    return options(
        **{name: tuple(value) if isinstance(value, list) else value for name, value in found.items()} | given
    )


def require(values: flags.FlagValues, *names: str) -> None:
    if missing := [f"--{name}" for name in names if not values[name].value]:
        raise EmotionError(f"{' and '.join(missing)} must be given; --help shows an example")
