"""A tiny imitation of EMOTIC. Green figures are happy and blue ones sad; a red patch is a face."""

import csv

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

HEADER = [
    "Index",
    "Folder",
    "Filename",
    "Image Size",
    "BBox",
    "Categorical_Labels",
    "Continuous_Labels",
    "Gender",
    "Age",
]
KINDS = {
    "green": (["Happiness", "Pleasure"], [9, 7, 6], "Female", "Adult"),
    "blue": (["Sadness", "Doubt/Confusion"], [2, 3, 4], "Male", "Kid"),
}
BOXES = ([6, 8, 56, 88], [68, 8, 118, 88])
LANDMARKS = np.array([[0.3, 0.38], [0.7, 0.38], [0.5, 0.58], [0.34, 0.74], [0.66, 0.74]])


def red_patches(pixels):
    """Stands in for YuNet."""
    parts = ndimage.find_objects(ndimage.label((pixels[..., 0] > 180) & (pixels[..., 1:] < 90).all(axis=2))[0])
    return np.array([face_row(x.start, y.start, x.stop, y.stop) for y, x in parts]).reshape(-1, 15)


def face_row(left, top, right, bottom):
    return np.array([left, top, right, bottom, 0.9, *(LANDMARKS * [right - left, bottom - top] + [left, top]).flat])


def picture(colours, seed, faces=(True, False)):
    image = Image.fromarray(np.random.default_rng(seed).integers(110, 140, (96, 128, 3), np.uint8))
    for colour, (left, top, right, bottom), face in zip(colours, BOXES, faces, strict=False):
        ImageDraw.Draw(image).rectangle((left, top, right - 1, bottom - 1), colour)
        if face:
            ImageDraw.Draw(image).rectangle((left + 13, top + 2, left + 36, top + 25), "red")
    return image


def write(root, sizes=(("train", 6), ("val", 2), ("test", 2))):
    """Each picture has one figure of each kind, so the context alone cannot tell them apart."""
    (folder := root / "emotic/mscoco/images").mkdir(parents=True)
    for seed, (split, count) in enumerate(sizes):
        rows = [HEADER]
        for index in range(count):
            colours, name = list(KINDS)[:: 1 if index % 2 else -1], f"{split}{index}.jpg"
            picture(colours, 100 * seed + index).save(folder / name, quality=95)
            rows += [
                [0, "mscoco/images", name, [96, 128], box, *KINDS[c]] for c, box in zip(colours, BOXES, strict=True)
            ]
        with (root / f"{split}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return root
