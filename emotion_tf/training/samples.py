"""A finished model's answers and heat maps for a few of its held-out pictures."""

import itertools
from collections.abc import Iterator

import numpy as np
from PIL import Image

from emotion_tf.data import rows
from emotion_tf.drawing.artist import Artist
from emotion_tf.inference import predictor
from emotion_tf.inference.analysis import Job
from emotion_tf.manifest import FACE, Manifest
from emotion_tf.media import boxes, images
from emotion_tf.models.stored import ModelFolder
from emotion_tf.training.material import Material


def draw(model: ModelFolder, material: Material, count: int, engine: str) -> Iterator[tuple[str, Image.Image]]:
    if not count or model.manifest.is_pretext:
        return
    parts = material.calibration if any(map(len, material.calibration)) else material.training
    loaded = predictor.Predictor(model, engine)
    artist = Artist(loaded, explain=True)
    jobs = (_job(record, model.manifest) for record in itertools.islice(rows.records_of(parts), count))
    for number, analysis in enumerate(loaded.analyse(jobs, detect=False, find_faces=False), 1):
        yield f"samples/{number}", artist.draw(analysis)


def _job(record: rows.Record, manifest: Manifest) -> Job:
    if not len(record.boxes):
        return Job(record.encoded)
    picture = images.decode(record.encoded)
    portraits = FACE not in manifest.trunks or manifest.trunks[FACE].framing.portrait
    crops = (record.face_for(person, portraits)[1] for person in range(record.rows))
    faces = [np.asarray(crop()) if crop else None for crop in crops]
    size = picture.width, picture.height
    return Job(record.encoded, boxes=boxes.in_pixels(np.array(record.boxes), size).round(1), faces=faces)
