"""People in photos and in a talk, beside an earlier release: `python -m benchmarks.release_speed ITS_CHECKOUT`."""

import os
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import measure
from emotion_tf.media import video

PHOTOS, SECONDS, ROUNDS = 8 * measure.SCALE, 16 * measure.SCALE, 3
TIMED = """
import sys, time, emotion_tf
model = emotion_tf.load()
model.predict(sys.argv[1], people=True)
for work in sys.argv[2:]:
    start = time.perf_counter()
    model.predict(work, people=True)
    print(time.perf_counter() - start)
"""


def talk(path: Path) -> None:
    """Three people before a fixed camera, with fresh grain in each frame. One sways, and the others sit still."""
    room, generator = measure.crowd(3, 0).resize((1280, 960)), np.random.default_rng(0)
    speaker = room.crop((0, 440, 410, 960))
    with video.writing(path) as add:
        for second in range(SECONDS):
            (frame := room.copy()).paste(speaker, (round(4 + 4 * np.sin(second)), 440))
            grain = generator.normal(0, 3, (960, 1280, 1))
            add(Image.fromarray((np.asarray(frame) + grain).clip(0, 255).astype(np.uint8)), second)


def main(scratch: Path) -> None:
    (photos := scratch / "photos").mkdir()
    for seed in range(PHOTOS):
        measure.crowd(3, seed).save(photos / f"{seed}.jpg", quality=90)
    talk(scratch / "talk.mp4")
    checkouts, command = [Path(__file__).parents[1], Path(sys.argv[1])], [sys.executable, "-c", TIMED]
    times: dict[Path, list[list[float]]] = {checkout: [] for checkout in checkouts}
    for checkout in checkouts * ROUNDS:
        arguments, environment = [photos / "0.jpg", photos, scratch / "talk.mp4"], {"PYTHONPATH": str(checkout)}
        printed = subprocess.check_output([*command, *arguments], cwd=checkout, env=os.environ | environment)
        times[checkout].append(list(map(float, printed.split())))
    for column, (title, count) in enumerate(
        (("three people, for each photo", PHOTOS), ("a talk, each frame", SECONDS))
    ):
        seconds = [statistics.median(row[column] for row in rows) for rows in times.values()]
        measure.print_ratios(title, dict(zip(("emotion-tf", "the earlier release"), seconds, strict=True)), count)


if __name__ == "__main__":
    measure.in_scratch(main)
