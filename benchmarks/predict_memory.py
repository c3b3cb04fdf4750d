"""What `predict` costs on a first run, on 50-megapixel photos, and on many photos.

Name the parts to run as arguments: first_run, large, many. The last takes ten minutes on two cores.
"""

import multiprocessing
import sys
import tempfile
from pathlib import Path

import pillow_heif
from PIL import Image

from benchmarks import measure
from emotion_tf.cache import location

PREDICT = [sys.executable, "-m", "emotion_tf.bin.predict"]
QUICK_ENCODING = {
    "jpg": {"progressive": True, "subsampling": 0},
    "png": {"compress_level": 1},
    "tif": {},
    "webp": {"method": 0},
    "avif": {"speed": 10},
    "heic": {"enc_params": {"preset": "ultrafast"}},
}


def first_run(scratch: Path) -> None:
    (scratch / "models").symlink_to(location.home() / "models")
    cost = measure.process_cost(
        [*PREDICT, *measure.write_photos(scratch, 1, (1600, 1200))], EMOTION_TF_HOME=str(scratch)
    )
    print(f"First run, after the download: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB")


def write_large(scratch: Path) -> None:
    pillow_heif.register_heif_opener()
    photo, exif = measure.photo((816, 612), 0).resize((8160, 6120)), Image.Exif()
    exif[0x0112] = 6
    for suffix, options in QUICK_ENCODING.items():
        image = photo.convert("RGBA") if suffix in ("png", "tif") else photo
        image.save(scratch / f"large.{suffix}", exif=exif.tobytes(), **options)


def large(scratch: Path) -> None:
    # In a process of its own, because a child inherits its parent's peak memory.
    with multiprocessing.Pool(1) as pool:
        pool.apply(write_large, [scratch])
    paths = sorted(scratch.iterdir())
    for name, files in {**{path.suffix: [path] * 3 for path in paths}, "mixed": paths * 2}.items():
        print(
            f"50 megapixels, rotated, {name}: {measure.process_cost([*PREDICT, *files]).megabytes:.0f} MB", flush=True
        )


def many(scratch: Path) -> None:
    photos = measure.write_photos(scratch, 20, (640, 480))
    for count in (500, 5000):
        (folder := scratch / str(count)).mkdir()
        for index in range(count):
            (folder / f"{index}.jpg").symlink_to(photos[index % len(photos)])
        cost = measure.process_cost([*PREDICT, folder, f"--output={folder}.jsonl"])
        print(f"{count} photos: {cost.megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (first_run, large, many)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
