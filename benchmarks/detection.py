"""The person detector on EMOTIC's labelled people.

python -m benchmarks.detection recall EMOTIC [COUNT]   the share found at IoU 0.5, in int8 and in float
python -m benchmarks.detection ranges EMOTIC           measures emotion_tf/detection/detr_ranges.json anew
"""

import collections
import json
import sys
from pathlib import Path

import numpy as np

from emotion_tf.detection import bodies
from emotion_tf.engines import selection
from emotion_tf.media import boxes, images
from emotion_tf.system import framework
from emotion_tf.tfrecords import emotic

RANGE_PICTURES = 24


def labelled(source: Path) -> dict[Path, list[tuple[float, ...]]]:
    listing, found = emotic.read(source), collections.defaultdict(list)
    for example in listing.examples:
        found[listing.root / example.path].append(example.person.box)
    return found


def recall(source: Path, count: str | None = None, *engines: str) -> None:
    """On the last `count` pictures; the ranges come from the first."""
    pictures = list(labelled(source).items())[-int(count) if count else 0 :]

    def prepare(item: tuple[Path, list]) -> tuple[np.ndarray, dict]:
        image = images.decode(item[0]).image
        return boxes.as_fractions(np.array(item[1]), image.size), bodies.inputs(image)

    for engine in engines or ("int8", "keras"):
        hits, sightings = [], 0
        for truth, outputs in selection.engine_for(bodies.network(), engine).map(prepare, pictures):
            found, _ = bodies.read(outputs)
            hits += list((boxes.iou(truth[:, None], found) >= 0.5).any(axis=1))
            sightings += len(found)
        print(
            f"{engine}: found {np.mean(hits):.3f} of {len(hits)} people; {sightings} boxes in {len(pictures)} pictures"
        )


def ranges(source: Path) -> None:
    from emotion_tf.engines.ranges import measure

    pictures = (bodies.inputs(images.decode(path).image) for path in list(labelled(source))[:RANGE_PICTURES])
    found = measure(bodies.network().build(), (inputs["pixels"][None] for inputs in pictures))
    bodies.RANGES.write_text(json.dumps(found) + "\n")


if __name__ == "__main__":
    framework.configure()
    {"recall": recall, "ranges": ranges}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
