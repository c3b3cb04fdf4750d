"""Does the heat land on the right part? `python -m benchmarks.heat_maps FI_FOLDER/val`

Each trial tiles four pictures of different emotions and explains one of those emotions. Chance is a quarter.
"""

import dataclasses
import random
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import emotion_tf
from emotion_tf.inference.analysis import Job

TRIALS = 40


def main(folder: Path) -> None:
    predictor = emotion_tf.load()
    from emotion_tf.drawing.explainer import Explainer

    explain, generator, hits, shares = Explainer(predictor), random.Random(1), 0, []
    for trial in range(TRIALS):
        classes, collage = generator.sample(sorted(folder.iterdir()), 4), Image.new("RGB", (448, 448))
        for tile, pictures in enumerate(classes):
            picture = Image.open(generator.choice(sorted(pictures.iterdir()))).resize((224, 224))
            collage.paste(picture, (tile % 2 * 224, tile // 2 * 224))
        wanted = trial % 4
        (analysis,) = predictor.analyse([Job(collage)])
        analysis.prediction = dataclasses.replace(analysis.prediction, scores={classes[wanted].name: 1})
        tiles = explain(analysis)[0].grid.reshape(2, 7, 2, 7).swapaxes(1, 2).reshape(4, -1)
        hits += tiles.max(axis=1).argmax() == wanted
        shares.append(tiles[wanted].sum() / tiles.sum())
    print(
        f"The peak is in the right tile in {hits} of {TRIALS} trials; that tile has {np.mean(shares):.0%} of the heat"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
