"""Keeps peak memory down while large pictures are decoded."""

import contextlib
import ctypes
import platform
import threading
from collections.abc import Iterator


class PixelBudget:
    """Makes large pictures take turns, so that peak memory does not grow with the cores."""

    def __init__(self, pixels: int) -> None:
        self._capacity = self._free = pixels
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def reserve(self, pixels: int) -> Iterator[None]:
        pixels = min(pixels, self._capacity)
        with self._changed:
            self._changed.wait_for(lambda: self._free >= pixels)
            self._free -= pixels
        try:
            if pixels == self._capacity:
                _return_freed_memory()
            yield
        finally:
            with self._changed:
                self._free += pixels
                self._changed.notify_all()


def _return_freed_memory() -> None:
    # glibc keeps what each thread's decoders have freed, and that would stack on the coming peak.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
