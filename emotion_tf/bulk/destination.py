"""Where results go. A file keeps a hidden journal beside it, from which a killed job resumes."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from emotion_tf.errors import EmotionError
from emotion_tf.inference import formats
from emotion_tf.inference.schema import Schema
from emotion_tf.results import Prediction
from emotion_tf.system import atomic, resuming

STDOUT = "-"


class Output:
    """Stdout. `done` holds the files that an earlier job finished, each with whether it failed."""

    def __init__(self, form: formats.Format) -> None:
        self._form = form
        self.done: dict[str, bool] = {}

    def begin(self) -> None:
        self._put(self._form.header)

    def write(self, prediction: Prediction) -> None:
        self._put(self._form.lines(prediction))

    def finish(self, path: str, failed: bool) -> None:
        """Marks a file's results as whole."""

    def _put(self, text: str) -> None:
        print(text, end="", file=sys.stdout, flush=True)


class FileOutput(Output):
    """The journal's first line is the job's settings. Each other is [path, stamp, failed, the output's size]."""

    def __init__(self, form: formats.Format, file: BinaryIO, journal: BinaryIO, settings: Mapping[str, Any]) -> None:
        super().__init__(form)
        self._file, self._journal, self._settings = file, journal, settings
        self._kept = self._size = 0

    def recover(self, paths: Sequence[str]) -> None:
        """Finds the last file whose results are whole. Nothing is changed until `begin`."""
        name, size, wanted = self._file.name, os.fstat(self._file.fileno()).st_size, set(paths)
        if not size:
            return
        self._journal.seek(0)
        lines = [line for line in self._journal if line.endswith(b"\n")]
        try:
            settings, *entries = map(json.loads, lines)
        except ValueError as error:
            raise EmotionError(f"{name} cannot be resumed, since its journal is lost: use --overwrite") from error
        if changed := resuming.differences(settings, self._settings):
            raise EmotionError(f"{name} was begun with another {' and '.join(changed)}, so it cannot be resumed")
        for line, (path, stamp, failed, end) in zip(lines[1:], entries, strict=True):
            if end > size:
                break
            if path not in wanted or stamp != _stamp(path):
                change = "has changed since" if path in wanted else "is not among these pictures"
                raise EmotionError(f"{name} cannot be resumed: it holds {path}, which {change}")
            self.done[path], self._size, self._kept = failed, end, (self._kept or len(lines[0])) + len(line)

    def begin(self) -> None:
        self._file.truncate(self._size)
        self._journal.truncate(self._kept)
        if not self._kept:
            self._note(self._settings)
            super().begin()

    def finish(self, path: str, failed: bool) -> None:
        self._note([path, _stamp(path), failed, self._size])

    def _put(self, text: str) -> None:
        # surrogateescape keeps file names that are not UTF-8.
        self._size += self._file.write(text.encode(errors="surrogateescape"))
        self._file.flush()

    def _note(self, entry: object) -> None:
        self._journal.write(json.dumps(entry).encode() + b"\n")
        self._journal.flush()


def _stamp(path: str) -> list[int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return [status.st_size, status.st_mtime_ns]


def check(name: str | None, overwrite: bool, resume: bool) -> None:
    """Refuses a bad destination before any work is done."""
    if name is None or name == STDOUT:
        if resume:
            raise EmotionError("--resume goes on with a file: name it in --output")
    elif Path(name).suffix.lower() not in (".jsonl", ".csv"):
        raise EmotionError(f"expected an output that ends in .jsonl or .csv, or - for stdout; got {name!r}")
    elif overwrite and resume:
        raise EmotionError("--overwrite and --resume contradict each other")
    elif Path(name).exists() and not (overwrite or resume):
        raise EmotionError(f"{name} already exists: --overwrite replaces it, and --resume goes on with it")


@contextlib.contextmanager
def opened(
    name: str | None, schema: Schema, settings: Mapping[str, Any], overwrite: bool, resumed: Sequence[str] | None
) -> Iterator[Output]:
    """`resumed`, in a job that may go on from an earlier one, is all of its files."""
    if name is None or name == STDOUT:
        yield Output(formats.JSON_LINES if name else formats.as_table(schema))
        return
    path = Path(name)
    form = formats.as_csv(schema) if path.suffix.lower() == ".csv" else formats.JSON_LINES
    with atomic.locked(path):
        check(name, overwrite, resumed is not None)
        with path.open("ab") as file, atomic.beside(path.resolve(), "journal").open("a+b") as journal:
            output = FileOutput(form, file, journal, {**settings, "set of columns": form.header})
            if resumed is not None:
                output.recover(resumed)
            yield output
