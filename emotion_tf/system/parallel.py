"""An ordered, bounded map over threads. Decoders and ONNX Runtime release the GIL."""

import collections
import functools
import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_READ_AHEAD, _PAUSE_SECONDS = 256, 0.02

_limit: int | None = None
_working: set[int] = set()


def limit(threads: int | None) -> None:
    """Holds this process to that many busy threads. TensorFlow and OpenCV heed it if they have not loaded yet."""
    global _limit
    _limit = threads
    for name in ("TF_NUM_INTRAOP_THREADS", "OPENCV_FOR_THREADS_NUM"):
        if threads or (name not in os.environ and cores() < (os.cpu_count() or 1)):
            os.environ[name] = str(cores())


def cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    if _limit:
        return _limit
    import joblib

    return int(joblib.cpu_count())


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


def bursts(items: Iterable[Item]) -> Iterator[Iterator[Item]]:
    """Splits a live source wherever it pauses. Use each burst up before taking the next.

    Maps read ahead and fill batches, so on the source itself a result would wait for later items. On a burst it cannot.
    """
    waiting: queue.Queue[tuple[Item] | BaseException | None] = queue.Queue(_READ_AHEAD)
    ended: list[BaseException | None] = []

    def read() -> None:
        try:
            for item in items:
                waiting.put((item,))
            waiting.put(None)
        except Exception as error:
            waiting.put(error)

    def burst(entry: tuple[Item] | BaseException | None) -> Iterator[Item]:
        while isinstance(entry, tuple):
            yield entry[0]
            try:
                entry = waiting.get(timeout=_PAUSE_SECONDS)
            except queue.Empty:
                return
        ended.append(entry)

    threading.Thread(target=read, daemon=True).start()
    while not ended:
        yield burst(waiting.get())
    if ended[0]:
        raise ended[0]
