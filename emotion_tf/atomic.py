"""Writes that appear whole or not at all."""

import contextlib
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yields a scratch path for a file or folder, which replaces `target` if the block succeeds."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex}.partial")
    replaced = scratch.with_suffix(".replaced")
    try:
        yield scratch
        if scratch.is_dir() and target.is_dir():
            target.rename(replaced)
        scratch.replace(target)
        shutil.rmtree(replaced, ignore_errors=True)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        elif scratch.exists():
            scratch.unlink()
