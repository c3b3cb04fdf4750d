"""A frozen trunk's features for records, computed once for each picture, body or face."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from PIL import Image

from emotion_tf.backbones.spec import Network
from emotion_tf.cache.vector_store import VectorStore
from emotion_tf.data import attributes, rows
from emotion_tf.engines import selection
from emotion_tf.engines.engine import Engine
from emotion_tf.framing import Framing
from emotion_tf.manifest import BODY, FACE, HAS_FACE, PICTURE, Manifest
from emotion_tf.media import boxes, images
from emotion_tf.system import progress
from emotion_tf.vectors import Vectors


@dataclasses.dataclass(frozen=True)
class Crop:
    """What a trunk is shown for a run of `rows`. `key` names its pixels; `image` is None for an unseen face."""

    key: bytes
    image: Callable[[], Image.Image] | None
    rows: int = 1


def whole(encoded: bytes, rows: int = 1) -> Crop:
    return Crop(encoded, lambda: images.decode(encoded).image, rows)


def crops_of(parts: Sequence[rows.Rows], view: str = PICTURE, portraits: bool = False) -> Iterator[Crop]:
    for record in rows.records_of(parts):
        if view == BODY:
            digest = hashlib.sha256(record.encoded).digest()
            detailed = functools.cache(functools.partial(images.decode, record.encoded, images.DETAIL_SIDE))
            for box in record.boxes:
                yield Crop(digest + box.tobytes(), functools.partial(_body, detailed, box))
        elif view == FACE:
            yield from (Crop(*record.face_for(person, portraits)) for person in range(record.rows))
        else:
            yield whole(record.encoded, record.rows)


def _body(picture: Callable[[], images.Picture], box: np.ndarray) -> Image.Image:
    return boxes.cut_out(picture().image, box)


def of_rows(parts: Sequence[rows.Rows], trunk: Network, framing: Framing, engine: str, view: str = PICTURE) -> Vectors:
    return extract(
        crops_of(parts, view, framing.portrait), sum(map(len, parts)), selection.engine_for(trunk, engine), framing
    )


def for_head(manifest: Manifest, parts: Sequence[rows.Rows], of_view: Callable[[str], Vectors]) -> Vectors:
    """The inputs of a model's head, from each of its views' features."""
    if not manifest.head.is_mbn:
        return of_view(PICTURE)
    return {view: of_view(view)["pooled"] for view in manifest.trunks} | {HAS_FACE: rows.has_face(parts)}


def extract(crops: Iterable[Crop], count: int, engine: Engine, framing: Framing, cached: bool = True) -> Vectors:
    """The trunk's vectors and the measured attributes, for `count` rows. An unseen face's are zero."""
    store = VectorStore("features", f"{engine.identity}/{framing}/{images.PIXELS_VERSION}") if cached else None

    def prepare(crop: Crop) -> tuple[tuple[Crop, Vectors], Vectors | None]:
        if crop.image is None:
            return (crop, {}), None
        if store and (known := store.get(crop.key)):
            return (crop, known), None
        pixels = framing.pixels(crop.image())
        return (crop, attributes.measure(pixels)), {"pixels": pixels}

    columns: Vectors = {}
    row = 0
    with progress.bar("Computing features", count) as bar:
        for (crop, vectors), outputs in engine.map(prepare, crops):
            vectors |= {name: vector for name, vector in (outputs or {}).items() if vector.ndim == 1}
            if store and outputs:
                store.put(crop.key, vectors)
            columns = columns or {name: np.zeros((count, len(vector)), "f4") for name, vector in vectors.items()}
            for name, vector in vectors.items():
                columns[name][row : row + crop.rows] = vector
            row += crop.rows
            bar.update(crop.rows)
    if count and not columns:  # Nobody showed a face, and the columns' widths are still needed.
        blank = Crop(b"blank", lambda: Image.new("RGB", (1, 1)))
        return {
            name: np.zeros((count, x.shape[1]), "f4") for name, x in extract([blank], 1, engine, framing, False).items()
        }
    return columns
