"""A4Net's Table III on the frozen trunk: `python -m benchmarks.ablation FI_FOLDER`."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import stats

from emotion_tf.data import preparing
from emotion_tf.models.stored import ModelFolder
from emotion_tf.system import framework
from emotion_tf.tfrecords.options import SourceOptions

BRANCHES = {"B": "brightness", "C": "colorfulness", "S": "scene", "F": "facial_expression"}
ROWS = ("", "B", "C", "S", "F", "SF", "BSF", "CSF", "BCSF")
SEEDS = 3


def main(fi: Path, scratch: Path) -> None:
    from emotion_tf.evaluation import scoring
    from emotion_tf.training import trainer
    from emotion_tf.training.cluster import Cluster
    from emotion_tf.training.recipe import Recipe
    from emotion_tf.training.workspace import Workspace

    data = preparing.open_or_prepare(fi, SourceOptions())
    for row in ROWS:
        branches, scores = tuple(BRANCHES[letter] for letter in row), []
        for seed in range(SEEDS):
            place = Workspace(scratch, overwrite=True, samples=0)
            trainer.train([data], place, Recipe(branches=branches, seed=seed), Cluster())
            model = ModelFolder.open(scratch)
            scores.append(100 * scoring.evaluate(model, data, "val")["targets"]["emotion"]["top1"])
        margin = stats.t.ppf(0.975, SEEDS - 1) * stats.sem(scores)
        print(f"{'+'.join(row) or 'none':8} {np.mean(scores):.1f} ± {margin:.1f}  {np.round(scores, 1)}", flush=True)


if __name__ == "__main__":
    framework.configure()
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
