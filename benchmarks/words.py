"""How often `--labels` picks the right word, beside plain cosines: `python -m benchmarks.words FI_FOLDER OASIS_TABLE`.

A picture of OASIS counts as pleasant or unpleasant where its valence is more than 1 from the middle of 1 to 7.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

from emotion_tf.backbones import registry
from emotion_tf.data import features
from emotion_tf.engines import words
from emotion_tf.engines.int8 import Int8Engine

BACKBONE = registry.find(registry.DEFAULT)
PAIRS = (("negative", "positive"), ("sad", "happy"), ("eerie", "cozy"))
THEMES = 40


def compare(title: str, paths: Sequence[Path], names: Sequence[str], truth: Sequence[str]) -> None:
    crops = (features.whole(path.read_bytes()) for path in paths)
    pooled = features.extract(crops, len(paths), Int8Engine(registry.pinned_trunk()), BACKBONE.framing)["pooled"]
    logits = pooled @ words.embed_names(BACKBONE.text, names).T, words.Scorer(BACKBONE.text, names)(pooled)
    plain, scored = (balanced_accuracy_score(truth, np.array(names)[each.argmax(axis=1)]) for each in logits)
    print(f"{title}, {len(paths)} pictures: balanced accuracy {scored:.1%}; by cosines alone {plain:.1%}")


def main(fi: Path, table: Path) -> None:
    paths = sorted(fi.glob("val/*/*.jpg"))
    truth = [path.parent.name for path in paths]
    compare("FI's eight names", paths, sorted(set(truth)), truth)

    oasis = pd.read_csv(table)
    oasis["file"] = [table.parent / path for path in oasis.path]
    strong = oasis[abs(oasis.valence - 4) > 1]
    for pair in PAIRS:
        compare(" or ".join(pair), list(strong.file), pair, [pair[valence > 4] for valence in strong.valence])

    oasis["theme"] = oasis.path.str.extract(r"([^/]+) \d+\.\w+$")
    themes = list(oasis.theme.value_counts().index[:THEMES])
    things = oasis[oasis.theme.isin(themes)]
    compare(f"The names of OASIS's {THEMES} largest themes", list(things.file), themes, list(things.theme))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
