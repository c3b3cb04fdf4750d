"""Where the cache is."""

import atexit
import contextlib
import functools
import os
import shutil
import tempfile
from pathlib import Path


def home() -> Path:
    """The cache folder."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return Path(os.environ.get("EMOTION_TF_HOME") or caches / "emotion-tf").expanduser()


def writable(name: str) -> Path:
    """A folder in the cache; where the cache is read-only, one that lasts as long as the process."""
    folder = home() / name
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        folder = _scratch_home() / name
        folder.mkdir(parents=True, exist_ok=True)
    return folder


@functools.cache
def _scratch_home() -> Path:
    folder = tempfile.mkdtemp(prefix="emotion-tf-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
