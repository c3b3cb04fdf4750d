"""Keeps cached records on disk for as long as any process reads them."""

import shutil
import uuid
import weakref
from pathlib import Path

from emotion_tf.system import atomic


class Lease:
    """While this object lives, `remove_unleased` spares the folder. The system ends it if the process dies."""

    def __init__(self, folder: Path) -> None:
        import portalocker

        # A file for each reader, since Windows has no shared lock without a further package.
        file = atomic.beside(folder, f"{uuid.uuid4().hex}.lease").open("a")
        weakref.finalize(self, file.close)
        portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)


def remove_unleased(parent: Path) -> None:
    """The caller is the one writer of `parent`, so no lease begins meanwhile."""
    for folder in filter(Path.is_dir, list(parent.iterdir())):
        leases = list(parent.glob(atomic.beside(folder, "*lease").name))
        ended = list(filter(_has_ended, leases))
        for lease in ended:
            lease.unlink()
        if ended == leases:
            shutil.rmtree(folder, ignore_errors=True)


def _has_ended(lease: Path) -> bool:
    import portalocker

    with lease.open("a") as file:
        try:
            portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
        except portalocker.AlreadyLocked:
            return False
    return True
