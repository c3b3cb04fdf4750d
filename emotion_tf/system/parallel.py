"""An ordered, bounded map over threads. Decoders and ONNX Runtime release the GIL."""

import collections
import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: int | None = None
_working: set[int] = set()


def limit(threads: int | None) -> None:
    """Holds this process to that many busy threads. TensorFlow and OpenCV heed it if they have not loaded yet."""
    global _limit
    _limit = threads
    if threads:
        os.environ.update(dict.fromkeys(("TF_NUM_INTRAOP_THREADS", "OPENCV_FOR_THREADS_NUM"), str(threads)))


def cores() -> int:
    """The cores that this process may use."""
    return _limit or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def working() -> int:
    """How many threads have an item of some map in hand, or are waiting for a core to start on one."""
    return len(_working)


@functools.cache
def _turns(count: int) -> threading.Semaphore:
    return threading.Semaphore(count)


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """Like `map`, with only a few items in flight, so that memory stays flat.

    Maps that feed one another take turns at the cores, so `function` must not call this itself.
    """
    pending: collections.deque[Future[Result]] = collections.deque()
    pool, turns = ThreadPoolExecutor(workers), _turns(cores())

    def in_turn(item: Item) -> Result:
        _working.add(threading.get_ident())
        try:
            with turns:
                return function(item)
        finally:
            _working.remove(threading.get_ident())

    try:
        for item in items:
            pending.append(pool.submit(in_turn, item))
            while pending and (len(pending) > 3 * workers or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
