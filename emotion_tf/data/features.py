"""A frozen trunk's features for records, computed once for each picture."""

from collections.abc import Iterable

import numpy as np

from emotion_tf import images, progress
from emotion_tf.data import attributes
from emotion_tf.engines.engine import Engine
from emotion_tf.store import Vectors, VectorStore


def store_for(engine: Engine, framing: images.Framing) -> VectorStore:
    return VectorStore("features", f"{engine.identity}/{framing}/{images.PIXELS_VERSION}")


def extract(pictures: Iterable[bytes], count: int, engine: Engine, framing: images.Framing) -> Vectors:
    """The trunk's outputs and the measured attributes of `count` encoded pictures, a row for each."""
    store = store_for(engine, framing)

    def prepare(encoded: bytes) -> tuple[tuple[bytes, Vectors], Vectors | None]:
        if cached := store.get(encoded):
            return (encoded, cached), None
        pixels = framing.pixels(images.decode(encoded).image)
        return (encoded, attributes.measure(pixels)), {"pixels": pixels}

    columns: Vectors = {}
    with progress.bar("Computing features", count) as bar:
        for row, ((encoded, vectors), outputs) in enumerate(engine.map(prepare, pictures)):
            if outputs:
                store.put(encoded, vectors := vectors | outputs)
            columns = columns or {name: np.empty((count, len(vector)), "f4") for name, vector in vectors.items()}
            for name, vector in vectors.items():
                columns[name][row] = vector
            bar.update()
    return columns
