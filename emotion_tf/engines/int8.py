"""The CPU's fast path: an int8 graph in ONNX Runtime, with a picture to each core."""

import hashlib
import itertools
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from emotion_tf.backbones.spec import Network
from emotion_tf.cache import location
from emotion_tf.engines.engine import Context, Item
from emotion_tf.engines.runtime import Session
from emotion_tf.system import atomic, parallel
from emotion_tf.system.progress import log
from emotion_tf.vectors import Vectors

# Raised whenever lowering.py would give a graph with other outputs.
_LOWERING_VERSION = 1
# Raised whenever it would give a quicker graph with the same outputs, which leaves cached features valid.
_GRAPH_VERSION = 2
# Each worker holds a picture and its activations; further cores join in as threads.
_MAX_WORKERS = 12


class Int8Engine:
    def __init__(self, network: Network) -> None:
        self.identity = self.identity_of(network)
        self._graph = _graph_file(network, self.identity)
        self._sessions: dict[int, Session] = {}
        self._lock = threading.Lock()

    @staticmethod
    def identity_of(network: Network) -> str:
        return f"int8/{_LOWERING_VERSION}/{network.identity}"

    def map(
        self, prepare: Callable[[Item], tuple[Context, Vectors | None]], items: Iterable[Item]
    ) -> Iterator[tuple[Context, Vectors | None]]:
        items, cores = iter(items), parallel.cores()
        first = list(itertools.islice(items, 2))
        workers = min(cores, _MAX_WORKERS)

        def work(item: Item) -> tuple[Context, Vectors | None]:
            context, inputs = prepare(item)
            # Workers beat threads inside one product, but a lone picture should still get every core.
            threads = cores if len(first) < 2 and parallel.working() < 2 else cores // workers
            return context, inputs and self._session(min(threads, _MAX_WORKERS))(inputs)

        return parallel.ordered_map(work, itertools.chain(first, items), workers)

    def _session(self, threads: int) -> Session:
        with self._lock:
            if threads not in self._sessions:
                self._sessions[threads] = Session(str(self._graph), threads)
            return self._sessions[threads]


def _graph_file(network: Network, identity: str) -> Path:
    """The cached graph, derived anew if it is missing or fails the checksum in its name."""
    stem = hashlib.sha256(f"{identity}/{_GRAPH_VERSION}".encode()).hexdigest()[:24]
    if path := _cached_graph(stem):
        return path
    # Many workers may start at once, and each build takes TensorFlow and the float weights.
    with atomic.locked(location.writable("graphs") / stem, wait=True):
        return _cached_graph(stem) or _built_graph(network, stem)


def _cached_graph(stem: str) -> Path | None:
    paths = (location.home() / "graphs").glob(f"{stem}.*.onnx")
    return next((path for path in paths if path.name == _graph_name(stem, path.read_bytes())), None)


def _built_graph(network: Network, stem: str) -> Path:
    model = network.build()
    log.info("Building the int8 graph of %s, which later runs reuse.", model.name)
    from emotion_tf.engines import lowering

    graph = lowering.lower(model, int8=True, ranges=network.ranges)
    path = location.writable("graphs") / _graph_name(stem, graph)
    with atomic.staged(path) as scratch:
        scratch.write_bytes(graph)
    return path


def _graph_name(stem: str, graph: bytes) -> str:
    return f"{stem}.{zlib.crc32(graph):08x}.onnx"
