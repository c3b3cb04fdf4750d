"""A run's folder while it trains: its one writer, its flags, its logs and its checkpoint."""

import contextlib
import dataclasses
import importlib.metadata
import os
import platform
import shutil
from collections.abc import Iterator
from pathlib import Path

import emotion_tf
from emotion_tf.errors import EmotionError
from emotion_tf.models.stored import MANIFEST
from emotion_tf.system import atomic

FLAGS, LOGS, UNFINISHED = "flags.txt", "logs", "unfinished"
_LIBRARIES = ("tensorflow", "keras", "keras-hub", "onnxruntime", "pillow", "opencv-python-headless", "numpy")


def versions() -> dict[str, str]:
    found = {name: importlib.metadata.version(name) for name in _LIBRARIES}
    return {"emotion-tf": emotion_tf.__version__, "python": platform.python_version(), **found}


@dataclasses.dataclass(frozen=True)
class Workspace:
    """How a run is kept and watched. Nothing here changes the model that comes out."""

    run: Path
    overwrite: bool = False
    checkpoint_seconds: float = 300
    samples: int = 4
    profile: bool = False
    flags: str = ""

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
        if run.exists() and not (self.overwrite or self.checkpoint.exists()):
            if (run / MANIFEST).exists():
                raise EmotionError(f"{run} already holds a model: --overwrite replaces it")
            if any(run.iterdir()) and not self.checkpoint.parent.is_dir():
                raise EmotionError(f"{run} already exists and is not an empty folder: choose another")
        nearest = next(folder for folder in (run, *run.absolute().parents) if folder.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise EmotionError(f"cannot write to {nearest}")

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Holds the folder as unfinished until the block succeeds."""
        unfinished = self.checkpoint.parent
        self.check()
        unfinished.mkdir(parents=True, exist_ok=True)
        with atomic.locked(unfinished):
            yield
            shutil.rmtree(unfinished)

    def begin(self, resumed: bool) -> None:
        if not resumed:
            self.checkpoint.unlink(missing_ok=True)
            for events in self.logs.glob("events.out.tfevents.*"):
                events.unlink()
        header = ", ".join(f"{name} {version}" for name, version in versions().items())
        with atomic.staged(self.run / FLAGS, alone=True) as scratch:
            scratch.write_text(f"# {header}\n{self.flags}", errors="surrogateescape")
