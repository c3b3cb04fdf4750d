"""`people=True` beside the same detector and trunk passes in transformers. The peer is spared finding the faces."""

import math
from importlib import resources
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import emotion_tf
from benchmarks import detr_peer, measure, siglip2_peer
from emotion_tf.detection import bodies

# People in a photo, and photos.
CROWDS = {1: 6, 3: 3, 10: 2}
PORTRAIT = resources.files("matplotlib") / "mpl-data/sample_data/grace_hopper.jpg"


def crowd(count: int, seed: int) -> Image.Image:
    photo, columns = measure.photo((1600, 1200), 2 * seed), min(count, 5)
    height = min(1100 // math.ceil(count / columns), 1700 // columns)
    portrait = Image.open(str(PORTRAIT)).resize((height * 5 // 6, height))
    for index in range(count):
        photo.paste(portrait, (20 + index % columns * (1560 // columns), 1200 - (index // columns + 1) * (height + 40)))
    return photo


@torch.inference_mode()
def peer_pass(detector: torch.nn.Module, trunk: torch.nn.Module, found: emotion_tf.Prediction) -> None:
    image = Image.open(found.path).convert("RGB")
    pixels = (bodies.inputs(image)["pixels"] / np.float32(255) - np.float32([0.485, 0.456, 0.406])) / np.float32(0.226)
    detector(torch.tensor(pixels).permute(2, 0, 1)[None])
    boxes = [box for person in found.people for box in (person.box, person.face_box) if box]
    siglip2_peer.embed(trunk, [image, *map(image.crop, boxes)])


def main(scratch: Path) -> None:
    ours, detector, trunk = emotion_tf.load(engine="int8"), detr_peer.load(), siglip2_peer.load()
    for count, photos in CROWDS.items():
        paths = [scratch / f"{count}_{seed}.jpg" for seed in range(photos * measure.SCALE)]
        for seed, path in enumerate(paths):
            crowd(count, seed).save(path, quality=90)
        found = ours.predict(paths, people=True)
        jobs = {
            "emotion-tf": lambda paths=paths: ours.predict(paths, people=True),
            "transformers": lambda found=found: [peer_pass(detector, trunk, each) for each in found],
        }
        people = [person for each in found for person in each.people]
        seen = f"{len(people) / len(paths):.1f} found, {sum(bool(x.face_box) for x in people) / len(paths):.1f} faces"
        measure.print_ratios(f"{count} people ({seen}), for each photo", measure.side_by_side(jobs), len(paths))


if __name__ == "__main__":
    measure.in_scratch(main)
