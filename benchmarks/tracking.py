"""Do tracks hold? `python -m benchmarks.tracking PEOPLE.csv`, a table of path, x1, y1, x2, y2

Each video is real people, cut from the table's photos, who walk over another photo. They cross, lean, turn round,
change size, vanish for up to three seconds and are replaced, while the camera pans. Then it cuts to another
background, and the same people walk on. Boxes are the true ones, shaken; features are the trunk's own.
"""

import collections
import csv
import dataclasses
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from emotion_tf.backbones import registry
from emotion_tf.engines import selection
from emotion_tf.media import boxes

SIZE, SECONDS, CUT_SECOND = (640, 360), 14, 9
# Seeds under 100 served to choose the tracker's settings.
VIDEOS = {1: range(100, 120), 3: range(200, 204)}


@dataclasses.dataclass
class Frame:
    time: float
    image: Image.Image
    boxes: np.ndarray
    names: list[tuple[int, bool]]
    vectors: list[np.ndarray] | None = None


def cast(table: Path, generator: np.random.Generator) -> tuple[list[Image.Image], list[Image.Image]]:
    """Five people, who share a photo where they can and so look alike, and two backgrounds."""
    photos = collections.defaultdict(list)
    for row in csv.DictReader(table.open()):
        left, top, right, bottom = (float(row[name]) for name in ("x1", "y1", "x2", "y2"))
        if 1.2 < (bottom - top) / (right - left) < 4 and bottom - top > 110:
            photos[table.parent / row["path"]].append((left, top, right, bottom))
    paths = generator.permutation(np.array(sorted(path for path in photos if len(photos[path]) > 1)))
    people = [Image.open(path).convert("RGB").crop(box) for path in paths[:3] for box in photos[path]]
    return people[:5], [Image.open(path).convert("RGB").resize((1600, 1000)) for path in paths[3:5]]


def film(table: Path, seed: int, fps: float) -> Iterator[Frame]:
    generator = np.random.default_rng(seed)
    uniform, (people, backgrounds) = generator.uniform, cast(table, generator)
    pan, start, speed = generator.choice([0, 30, 60]), uniform(0.1, 0.9, 5), uniform(-0.16, 0.16, 5)
    level, height, growth, turns = (
        uniform(0.45, 0.6, 5),
        uniform(130, 230, 5),
        uniform(-0.05, 0.04, 5),
        uniform(0, 14, 5),
    )
    # The first is gone for a while. The fifth takes the fourth's place.
    gone, leaves = uniform(2, 4) + np.array([0, uniform(1.5, 3)]), uniform(3, 7)
    start[4], speed[4] = start[3], speed[3]
    for time in np.arange(0, SECONDS, 1 / fps):
        image = backgrounds[int(time >= CUT_SECOND)].crop((pan * time, 300, pan * time + SIZE[0], 300 + SIZE[1]))
        owners, found = Image.new("L", SIZE, 255), {}
        for who in np.argsort(height * np.exp(growth * time)):
            if (gone[0] <= time < gone[1], False, False, time >= leaves, time < leaves + 1)[who]:
                continue
            person = ImageOps.mirror(people[who]) if time > turns[who] else people[who]
            tall = height[who] * np.exp(growth[who] * time)
            size = round(tall * person.width / person.height * uniform(0.88, 1.12)), round(tall)
            person = ImageEnhance.Brightness(person.resize(size)).enhance(uniform(0.85, 1.15))
            ImageDraw.Draw(mask := Image.new("L", size)).rounded_rectangle((0, 0, *size), size[0] // 3, 255)
            person.putalpha(mask)
            person = person.rotate(uniform(-8, 8), Image.Resampling.BILINEAR)
            across = 0.08 + 0.84 * abs((start[who] + speed[who] * time + 1) % 2 - 1)  # They turn back at the edges.
            corner = round(across * SIZE[0] - size[0] / 2), round(level[who] * SIZE[1] - tall / 2)
            image.paste(person, corner, person)
            owners.paste(int(who), corner, person.getchannel("A").point(lambda alpha: 255 * (alpha > 127)))
            found[int(who)] = np.array([*corner, *np.add(corner, size)]), size[0] * size[1]
        seen = [who for who, (_, area) in found.items() if (np.asarray(owners) == who).sum() > 0.4 * area]
        seen = generator.permutation(seen).tolist()
        true = np.array([found[who][0] for who in seen]).reshape(-1, 4)
        shaken = true + generator.normal(0, 0.04, true.shape) * np.tile(true[:, 2:] - true[:, :2], 2)
        yield Frame(time, image, boxes.as_fractions(shaken, SIZE), [(who, time >= CUT_SECOND) for who in seen])


def with_vectors(frames: list[Frame]) -> list[Frame]:
    engine, framing = selection.engine_for(registry.pinned_trunk()), registry.frozen_trunk().framing
    crops = (boxes.cut_out(frame.image, box) for frame in frames for box in frame.boxes)
    outputs = engine.map(lambda crop: (None, {"pixels": framing.pixels(crop)}), crops)
    for frame in frames:
        frame.vectors = [found["pooled"] for _, found in itertools.islice(outputs, len(frame.boxes))]
    return frames


def errors(frames: list[Frame], features: bool) -> collections.Counter[str]:
    from emotion_tf.detection.tracking import Tracker

    track, counts, last_track, last_name = Tracker(), collections.Counter[str](), {}, {}
    for frame in frames:
        numbers = track(frame.time, frame.image, frame.boxes, frame.vectors if features else None)
        for name, number in zip(frame.names, numbers, strict=True):
            counts["sightings after the first"] += name in last_track
            counts["with another number"] += last_track.get(name, number) != number
            if name not in last_track and number in last_name:
                counts[
                    "carried over a cut" if last_name[number][1] != name[1] else "newcomers given an old number"
                ] += 1
            last_track[name], last_name[number] = number, name
    return counts


def main(table: Path) -> None:
    for fps, seeds in VIDEOS.items():
        videos = [with_vectors(list(film(table, seed, fps))) for seed in seeds]
        for features in (True, False):
            total = sum((errors(frames, features) for frames in videos), collections.Counter())
            print(f"{len(videos)} videos at {fps} a second, {'with' if features else 'without'} features:", dict(total))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
