"""A frozen trunk's features for records, computed once for each picture."""

from collections.abc import Iterable, Sequence

import numpy as np

from emotion_tf import images, progress
from emotion_tf.backbones.spec import Network
from emotion_tf.data import attributes, rows
from emotion_tf.engines import selection
from emotion_tf.engines.engine import Engine
from emotion_tf.store import Vectors, VectorStore


def store_for(engine: Engine, framing: images.Framing) -> VectorStore:
    return VectorStore("features", f"{engine.identity}/{framing}/{images.PIXELS_VERSION}")


def of_rows(parts: Sequence[rows.Rows], trunk: Network, framing: images.Framing, engine: str) -> Vectors:
    return extract(rows.encoded_pictures(parts), sum(map(len, parts)), selection.engine_for(trunk, engine), framing)


def extract(
    pictures: Iterable[bytes], count: int, engine: Engine, framing: images.Framing, cached: bool = True
) -> Vectors:
    """The trunk's outputs and the measured attributes of `count` encoded pictures, a row for each."""
    store = store_for(engine, framing) if cached else None

    def prepare(encoded: bytes) -> tuple[tuple[bytes, Vectors], Vectors | None]:
        if store and (known := store.get(encoded)):
            return (encoded, known), None
        pixels = framing.pixels(images.decode(encoded).image)
        return (encoded, attributes.measure(pixels)), {"pixels": pixels}

    columns: Vectors = {}
    with progress.bar("Computing features", count) as bar:
        for row, ((encoded, vectors), outputs) in enumerate(engine.map(prepare, pictures)):
            vectors |= outputs or {}
            if store and outputs:
                store.put(encoded, vectors)
            columns = columns or {name: np.empty((count, len(vector)), "f4") for name, vector in vectors.items()}
            for name, vector in vectors.items():
                columns[name][row] = vector
            bar.update()
    return columns
