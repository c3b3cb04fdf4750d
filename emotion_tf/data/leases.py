"""Keeps cached records on disk for as long as any process reads them."""

import os
import shutil
import weakref
from pathlib import Path

from emotion_tf.system import atomic


class Lease:
    """While this object lives, `remove_unleased` spares the folder. The system ends it if the process dies."""

    def __init__(self, folder: Path) -> None:
        import portalocker

        file = _lock_file(folder).open("a+")
        weakref.finalize(self, file.close)
        portalocker.lock(file, portalocker.LOCK_SH)


def remove_unleased(parent: Path) -> None:
    """The caller is the one writer of `parent`, so no lease begins meanwhile."""
    import portalocker

    for folder in filter(os.path.isdir, list(parent.iterdir())):
        with _lock_file(folder).open("a+") as file:
            try:
                portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
            except portalocker.AlreadyLocked:
                continue
        shutil.rmtree(folder, ignore_errors=True)
        _lock_file(folder).unlink()


def _lock_file(folder: Path) -> Path:
    return atomic.beside(folder, "lease")
