"""Writes that appear whole or not at all, and have one writer at a time."""

import contextlib
import hashlib
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from emotion_tf.errors import EmotionError

_RETRY_SECONDS = 0.1


@contextlib.contextmanager
def staged(target: Path, alone: bool = False) -> Iterator[Path]:
    """Yields a scratch path for a file or folder, which replaces `target` if the block succeeds.

    A writer that holds `locked(target)` says `alone`, and so clears away what a killed one left.
    """
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = beside(target, "partial") if alone else target.with_name(f".{uuid.uuid4().hex}.partial")
    replaced = scratch.with_suffix(".replaced")
    _remove(scratch, replaced)
    try:
        yield scratch
        if scratch.is_dir() and target.is_dir():
            target.rename(replaced)
        scratch.replace(target)
    finally:
        _remove(scratch, replaced)


@contextlib.contextmanager
def locked(target: Path, wait: bool = False) -> Iterator[None]:
    """Makes this the one writer of `target`. The system frees the lock if the process dies."""
    import portalocker

    path = beside(target.resolve(), "lock")
    path.parent.mkdir(parents=True, exist_ok=True)
    while True:
        with path.open("a") as file:
            try:
                portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
            except portalocker.AlreadyLocked:
                if not wait:
                    raise EmotionError(f"another process is writing {target}") from None
                time.sleep(_RETRY_SECONDS)  # Windows gives up a blocking lock after ten seconds.
                continue
            if os.fstat(file.fileno()).st_nlink:  # Else the last holder deleted it while we waited.
                try:
                    yield
                finally:
                    with contextlib.suppress(OSError):
                        path.unlink()
                return


def beside(target: Path, suffix: str) -> Path:
    """A hidden file that belongs to `target`. Its name is short, however long that one's is."""
    return target.with_name(f".{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]}.{suffix}")


def _remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
