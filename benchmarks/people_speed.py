"""`people=True` beside the same detector and trunk passes in transformers. The peer is spared the faces."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image

import emotion_tf
from benchmarks import detr_peer, measure, siglip2_peer
from emotion_tf.detection import bodies

# People in a photo, and photos.
CROWDS = {1: 6, 3: 3, 10: 2}


@torch.inference_mode()
def peer_pass(detector: torch.nn.Module, trunk: torch.nn.Module, found: emotion_tf.Prediction) -> None:
    image = Image.open(found.path).convert("RGB")
    pixels = (bodies.inputs(image)["pixels"] / np.float32(255) - np.float32([0.485, 0.456, 0.406])) / np.float32(0.226)
    detector(torch.tensor(pixels).permute(2, 0, 1)[None])
    boxes = [person.box for person in found.people]
    siglip2_peer.embed(trunk, [image, *map(image.crop, boxes)])


def main(scratch: Path) -> None:
    ours, detector, trunk = emotion_tf.load(engine="int8"), detr_peer.load(), siglip2_peer.load()
    for count, photos in CROWDS.items():
        paths = [scratch / f"{count}_{seed}.jpg" for seed in range(photos * measure.SCALE)]
        for seed, path in enumerate(paths):
            measure.crowd(count, seed).save(path, quality=90)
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
