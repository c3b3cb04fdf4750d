"""Flagfiles: finding one by name, and reading and writing them as keywords."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from absl import flags

from emotion_tf.errors import EmotionError

_PACKAGE = Path(__file__).parents[1]
# In a clone made without links, as on Windows, the package's `flags` is only a text file.
INSTALLED = _PACKAGE / "flags" if (_PACKAGE / "flags").is_dir() else _PACKAGE.parent / "flags"


def locate(name: str | os.PathLike[str]) -> Path:
    """A file, or else the installed flagfile of that name."""
    path = Path(name).expanduser()
    if not path.is_file() and path.parent in (Path(), Path("flags")):
        path = INSTALLED / f"{path.name.removesuffix('.flags')}.flags"
        if not path.is_file():
            installed = ", ".join(sorted(file.stem for file in INSTALLED.glob("*.flags")))
            raise EmotionError(f"no flagfile {path.stem!r} here, or among those installed: {installed}")
    return path


def read(name: str | os.PathLike[str]) -> dict[str, Any]:
    """Each flag's text. `data` and the lists of columns gather their repeats."""
    try:
        arguments = flags.FlagValues().read_flags_from_files([f"--flagfile={locate(name)}"])
    except flags.Error as error:
        raise EmotionError(str(error)) from error
    found: dict[str, Any] = {}
    for flag, equals, value in (argument.lstrip("-").partition("=") for argument in arguments):
        if flag == "data":
            found.setdefault(flag, []).append(value)
        elif flag.endswith("_columns") and flag in found:
            found[flag] += f",{value}"
        else:
            found |= {flag: value} if equals else {flag.removeprefix("no"): not flag.startswith("no")}
    return found


def text(keywords: Mapping[str, Any]) -> str:
    lines = [f"--data={os.fspath(data)}" for data in keywords["data"]]
    for name, value in keywords.items():
        if name != "data" and value is not None:
            lines.append(f"--{'no' * (not value)}{name}" if isinstance(value, bool) else f"--{name}={_text(value)}")
    return "".join(f"{line}\n" for line in lines)


def _text(value: Any, separator: str = ",") -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{name}:{_text(each, '+')}" for name, each in value.items())
    return separator.join(map(str, value)) if isinstance(value, list | tuple) else str(value)
