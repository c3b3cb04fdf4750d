"""An unfinished run's state, in one file that is replaced whole."""

import dataclasses
import json
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy

from emotion_tf.errors import EmotionError
from emotion_tf.system import atomic, resuming

if TYPE_CHECKING:
    import keras

# An epoch's end is worth a checkpoint if writing it takes under this share of the time since the last.
_CHEAP = 0.05


@dataclasses.dataclass
class Progress:
    """`sums` hold each output's loss and count of labels so far in this epoch; `history` the epochs' means."""

    step: int = 0
    sums: dict[str, list[float]] = dataclasses.field(default_factory=dict)
    history: list[dict[str, float]] = dataclasses.field(default_factory=list)


class Checkpoints:
    """`identity` is all that decides the run's outcome. With `restart`, any checkpoint is passed over."""

    def __init__(self, path: Path, identity: Mapping[str, Any], seconds: float, restart: bool = False) -> None:
        self._path, self._identity, self._seconds = path, identity, seconds
        self._last, self._cost = time.monotonic(), 0.01
        self.found = self._read_progress() if path.exists() and not restart else None

    def _read_progress(self) -> Progress:
        try:
            with safetensors.safe_open(self._path, "numpy") as file:
                identity, progress = (json.loads(file.metadata()[key]) for key in ("identity", "progress"))
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
            raise EmotionError(f"{self._path} is damaged ({error}): --overwrite starts afresh") from error
        if changed := resuming.differences(identity, self._identity):
            raise EmotionError(
                f"{self._path.parents[1]} holds an unfinished run that differs in {', '.join(changed)}. "
                "Repeat its command, without --overwrite, to resume it, or start afresh with --overwrite"
            )
        return Progress(**progress)

    def restore(self, variables: Sequence["keras.Variable"]) -> Progress:
        if not self.found:
            return Progress()
        stored = safetensors.numpy.load_file(self._path)
        values = [stored[str(index)] for index in range(len(stored))]
        if [value.shape for value in values] != [tuple(variable.shape) for variable in variables]:
            raise EmotionError(f"{self._path} is of another network: --overwrite starts afresh")
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)
        return self.found

    def due(self, epoch_ended: bool) -> bool:
        elapsed = time.monotonic() - self._last
        return elapsed >= self._seconds or (epoch_ended and self._cost < _CHEAP * elapsed)

    def save(self, values: Sequence[np.ndarray], progress: Progress) -> None:
        start = time.monotonic()
        metadata = {"identity": json.dumps(self._identity), "progress": json.dumps(dataclasses.asdict(progress))}
        content = safetensors.numpy.save({str(index): value for index, value in enumerate(values)}, metadata)
        try:
            with atomic.staged(self._path, alone=True) as scratch, scratch.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise EmotionError(
                f"cannot write {self._path}: {error.strerror}. The last checkpoint, if any, is intact: "
                "make room, and repeat the command, without --overwrite, to resume"
            ) from error
        self._last = time.monotonic()
        self._cost = self._last - start
