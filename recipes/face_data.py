"""Writes the three tables that `face` is trained on, and the crops of candid faces that one of them names.

    python recipes/face_data.py DATA OUT

DATA holds rafdb/{train,val}/<class>/, ferplus/votes.csv and everyday/faces.csv. Half of each `val` becomes `test`,
which neither chooses nor calibrates anything.
"""

import csv
import sys
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from emotion_tf.detection import faces
from emotion_tf.media import boxes

Row = dict[str, str]

# A candid crop is this many times its face's box.
_CROP_SCALE = 1.6
# FER-2013 has copies that were cropped or compressed anew. Thumbnails that correlate this well are one picture.
_SAME_PICTURE = 0.95


def main(data: Path, out: Path) -> None:
    (out / "candid").mkdir(parents=True, exist_ok=True)
    _write(out / "rafdb.csv", _without_copies(list(_rafdb(data / "rafdb"))))
    _write(out / "ferplus.csv", _without_copies(list(_ferplus(data / "ferplus/votes.csv"))))
    _write(out / "candid.csv", list(_candid(data / "everyday/faces.csv", out)))


def _rafdb(folder: Path) -> Iterator[Row]:
    for path in sorted(folder.glob("*/*/*.jpg")):
        yield {"path": str(path), "split": _halved(path.parts[-3], path.name), "emotion": path.parent.name}


def _ferplus(table: Path) -> Iterator[Row]:
    for row in _read(table):
        path = (table.parent / row["path"]).resolve()
        yield row | {"path": str(path), "split": _halved(row["split"], path.name)}


def _candid(table: Path, out: Path) -> Iterator[Row]:
    """Each face as `--people` cuts it out. For training, also as a user might: tight, and not turned upright."""
    detect = faces.YuNet()
    for row in _read(table):
        with Image.open(table.parent / row["path"]) as file:
            image = file.convert("RGB")
        middle = boxes.in_pixels(0.5 + np.array([-0.5, -0.5, 0.5, 0.5]) / _CROP_SCALE, image.size)
        found = faces.search(detect, image, np.array([0, 0, *image.size]))
        found = found[boxes.iou(found[:, :4], middle) > 0.4]
        split, crops = _halved(row["split"], row["group"]), {}
        if len(found):
            crops["portrait"] = Image.fromarray(faces.Face.cut(image, found[found[:, 4].argmax()]).portrait)
        if split == "train" or not crops:
            crops["tight"] = image.crop(tuple(middle))
        for kind, crop in crops.items():
            crop.save(out / (name := f"candid/{Path(row['path']).stem}_{kind}.jpg"), quality=95)
            yield {"path": name, "split": split, "emotion": row["expression"]}


def _halved(split: str, key: str) -> str:
    return "test" if split == "val" and zlib.crc32(key.encode()) % 2 else split


def _without_copies(rows: Sequence[Row]) -> list[Row]:
    """Leaves out the held-out faces that are also in `train`, mirrored or not."""
    thumbnails = np.stack([_thumbnail(row["path"]) for row in rows])
    trained = np.array([row["split"] == "train" for row in rows])
    known = np.concatenate([thumbnails[trained], thumbnails[trained, :, ::-1]])
    copied = np.zeros(len(rows), bool)
    copied[~trained] = np.tensordot(thumbnails[~trained], known, ((1, 2), (1, 2))).max(axis=1) > _SAME_PICTURE
    return [row for row, copy in zip(rows, copied, strict=True) if not copy]


def _thumbnail(path: str) -> np.ndarray:
    with Image.open(path) as image:
        pixels = np.asarray(image.convert("L").resize((24, 24), Image.Resampling.BOX), np.float32)
    pixels = pixels - pixels.mean()
    return pixels / max(np.linalg.norm(pixels), 1)


def _read(table: Path) -> list[Row]:
    with table.open(newline="") as file:
        return list(csv.DictReader(file))


def _write(table: Path, rows: Sequence[Row]) -> None:
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
