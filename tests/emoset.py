"""A tiny data set in EmoSet's layout, in which colour decides the emotion."""

import json

import numpy as np
from PIL import Image

COLOURS = {"awe": (40, 60, 220), "anger": (220, 40, 40)}
SIZES = {"train": 16, "val": 4, "test": 4}


def write(root, with_ids=False):
    generator = np.random.default_rng(0)
    for split, size in SIZES.items():
        rows = []
        for emotion, colour in COLOURS.items():
            for index in range(size // 2):
                name = f"{emotion}_{split}{index}"
                image, annotation = f"image/{emotion}/{name}.jpg", f"annotation/{emotion}/{name}.json"
                for path in (image, annotation):
                    (root / path).parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(generator.normal(colour, 10, (48, 64, 3)).clip(0, 255).astype("u1")).save(root / image)
                given = {"brightness": 0.3, "colorfulness": 0.9, "scene": "bakery/shop", "facial_expression": "happy"}
                (root / annotation).write_text(json.dumps({"emotion": emotion, **(given if index % 2 else {})}))
                rows.append([emotion, *[name] * with_ids, image, annotation])
        (root / f"{split}.json").write_text(json.dumps(rows))
    return root
