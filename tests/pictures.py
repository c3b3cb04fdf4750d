"""Freely licensed photos that the dependencies ship, and pictures made on the spot."""

import io
from importlib import resources

import numpy as np
from PIL import Image

PHOTOS = resources.files("sklearn") / "datasets" / "images"
TEMPLE, FLOWER = str(PHOTOS / "china.jpg"), str(PHOTOS / "flower.jpg")
PORTRAIT = str(resources.files("matplotlib") / "mpl-data" / "sample_data" / "grace_hopper.jpg")


def crop(photo, index):
    return Image.open(PHOTOS / photo).crop((40 + 5 * index, 3 * index, 440 + 5 * index, 340 + 3 * index)).reduce(2)


def noise(seed, size=(24, 16)):
    return Image.fromarray(np.random.default_rng(seed).integers(256, size=(size[1], size[0], 3), dtype=np.uint8))


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def write(root, paths):
    """A different small picture at each path."""
    for seed, path in enumerate(paths):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(encoded(noise(seed), "JPEG"))
