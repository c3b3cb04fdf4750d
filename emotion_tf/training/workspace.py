"""A run's folder while it trains: its one writer, its flags, its logs and its checkpoint."""

import contextlib
import dataclasses
import importlib.metadata
import math
import os
import platform
from collections.abc import Iterator
from pathlib import Path

import emotion_tf
from emotion_tf.errors import EmotionError
from emotion_tf.models import stored
from emotion_tf.models.stored import MANIFEST
from emotion_tf.system import atomic
from emotion_tf.training.recipe import check_values

FLAGS, LOGS, UNFINISHED = "flags.txt", "logs", "unfinished"
STRATEGIES = ("auto", "one_device", "mirrored", "multi_worker")
_FLAGS_OPENING, _EVENTS = "# emotion-tf ", f"{LOGS}/events.out.tfevents.*"
_WRITTEN = (FLAGS, _EVENTS, f"{UNFINISHED}/checkpoint.safetensors", *stored.FILE_NAMES)
_LIBRARIES = ("tensorflow", "keras", "keras-hub", "onnxruntime", "pillow", "opencv-python-headless", "numpy")


def versions() -> dict[str, str]:
    found = {name: importlib.metadata.version(name) for name in _LIBRARIES}
    return {"emotion-tf": emotion_tf.__version__, "python": platform.python_version(), **found}


@dataclasses.dataclass(frozen=True)
class Workspace:
    """Where a run is kept, and how it is computed and watched. Nothing here changes the model, rounding aside."""

    run: Path
    overwrite: bool = False
    checkpoint_seconds: float = 300
    samples: int = 4
    profile: bool = False
    strategy: str = "auto"
    cpu_devices: int = 1
    flags: str = ""

    def __post_init__(self) -> None:
        ranges = {"checkpoint_seconds": (0, math.inf), "samples": (0, 100), "cpu_devices": (1, 64)}
        check_values(self, {"strategy": STRATEGIES}, ranges)

    @property
    def checkpoint(self) -> Path:
        return self.run / UNFINISHED / "checkpoint.safetensors"

    @property
    def logs(self) -> Path:
        return self.run / LOGS

    def check(self) -> None:
        """Refuses, before any work is done, a folder that a new model must not or cannot be written to."""
        run = self.run
        if run.exists() and not run.is_dir():
            raise EmotionError(f"{run} already exists and is not a folder: choose another")
        if (run / MANIFEST).exists() and self._is_ours() and not (self.overwrite or self.checkpoint.exists()):
            raise EmotionError(f"{run} already holds a model: --overwrite replaces it")
        if run.exists() and not self._is_ours():
            if not self.overwrite and set(run.iterdir()) - {atomic.beside(self.checkpoint.parent, "lock")}:
                raise EmotionError(f"{run} already exists and is not an empty folder: choose another")
            if theirs := [path for pattern in _WRITTEN for path in sorted(run.glob(pattern))]:
                raise EmotionError(
                    f"{theirs[0]} is not a run's file, and training would replace it: choose another folder"
                )
        nearest = next(folder for folder in (run, *run.absolute().parents) if folder.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise EmotionError(f"cannot write to {nearest}")

    def _is_ours(self) -> bool:
        """A run's flags are the first file written; a finished one may have lost them."""
        openings = {FLAGS: _FLAGS_OPENING, MANIFEST: '{\n "format_version"'}
        files = ((self.run / name, opening.encode()) for name, opening in openings.items())
        return any(file.is_file() and file.read_bytes().startswith(opening) for file, opening in files)

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Makes this the run's one writer, and drops its checkpoint if the block succeeds."""
        self.check()
        with atomic.locked(self.checkpoint.parent):
            yield
            self.checkpoint.unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # Whatever else is in there is not ours.
                self.checkpoint.parent.rmdir()

    def begin(self, resumed: bool) -> None:
        header = ", ".join(f"{name} {version}" for name, version in versions().items())
        with atomic.staged(self.run / FLAGS, alone=True) as scratch:
            scratch.write_text(f"# {header}\n{self.flags}", encoding="utf-8", errors="surrogateescape")
        if not resumed:
            self.checkpoint.unlink(missing_ok=True)
            for events in self.run.glob(_EVENTS):
                events.unlink()
