"""Writes the three vectors that `--labels` is scored with, in the package.

    python recipes/picture_words.py DATA

DATA holds fi/train/<class>/, emotion6/labels.csv and everyday/pictures.csv. Only training pictures are read.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.numpy
from sklearn.linear_model import Ridge

from emotion_tf.backbones import registry
from emotion_tf.data import features
from emotion_tf.engines import words
from emotion_tf.engines.int8 import Int8Engine

_PLEASANT = ("delight", "love", "lovely", "cheerful", "wonderful", "comfort", "hope", "pleasure")
_UNPLEASANT = ("misery", "hate", "awful", "gloomy", "horrible", "pain", "despair", "distress")
_BACKBONE = registry.find(registry.DEFAULT)


def main(data: Path) -> None:
    """Both valences run from about -1 to 1, plus a constant that drops out among words."""
    paths, ratings = [], []
    for table in (data / "emotion6/labels.csv", data / "everyday/pictures.csv"):
        rows = pd.read_csv(table).query("split == 'train'")
        paths += [table.parent / path for path in rows.path]
        ratings += list((rows.valence - 5) / 4)
    pleasant, unpleasant = (
        words.embed_names(_BACKBONE.text, names, words.WORD_PROMPTS).mean(axis=0) for names in (_PLEASANT, _UNPLEASANT)
    )
    statistics = {
        # FI's training pictures are about as often pleasant as not, so their mean favours neither.
        "centre": _embedded(sorted(data.glob("fi/train/*/*.jpg"))).mean(axis=0),
        "picture_valence": Ridge(alpha=1).fit(_embedded(paths), ratings).coef_,
        "word_valence": 2 * (pleasant - unpleasant) / np.square(pleasant - unpleasant).sum(),
    }
    safetensors.numpy.save_file({name: vector.astype("f4") for name, vector in statistics.items()}, words.STATISTICS)


def _embedded(paths: Sequence[Path]) -> np.ndarray:
    crops = (features.whole(path.read_bytes()) for path in paths)
    found = features.extract(crops, len(paths), Int8Engine(registry.pinned_trunk()), _BACKBONE.framing)
    return words.unit(found["pooled"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
