"""The accuracy of recipes, on pictures that they were not trained on.

python -m benchmarks.accuracy few FI_FOLDER                  default flags on 32 pictures a class
python -m benchmarks.accuracy people EMOTIC LABEL_TABLE      cross-validation across EMOTIC's train pictures
"""

import csv
import itertools
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from emotion_tf.data import records
from emotion_tf.models.stored import ModelFolder
from emotion_tf.system import framework
from emotion_tf.tfrecords.options import SourceOptions

FOLDS = 5
DRAWS = 3


def train(*flags: str) -> None:
    subprocess.run(
        [sys.executable, "-m", "emotion_tf.bin.train", "--samples=0", *flags], check=True, capture_output=True
    )


def few(scratch: Path, fi: Path) -> None:
    from emotion_tf.evaluation import metrics, scoring

    held_out = records.open_or_prepare(fi, SourceOptions())
    for draw in range(DRAWS):
        for folder in sorted((fi / "train").iterdir()):
            (copy := scratch / f"data{draw}" / folder.name).mkdir(parents=True)
            for path in random.Random(draw).sample(sorted(folder.iterdir()), 32):
                (copy / path.name).symlink_to(path)
        train(f"--data={scratch}/data{draw}", f"--run={scratch}/run{draw}")
        report = scoring.evaluate(ModelFolder.open(scratch / f"run{draw}"), held_out, "val")
        print(metrics.headline(report["targets"]["emotion"]), flush=True)


def people(scratch: Path, source: Path, table: Path) -> None:
    """Each fold trains and calibrates as the shipped model does, and is scored on its part of `train`."""
    from emotion_tf.evaluation import scoring

    with (source / "train.csv").open() as file:
        header, *rows = csv.reader(file)
    folds = np.unique([row[header.index("Filename")] for row in rows], return_inverse=True)[1] % FOLDS
    figures = []
    for fold in range(FOLDS):
        (folder := scratch / f"data{fold}").mkdir()
        for name in ("emotic", "val.csv"):
            (folder / name).symlink_to(source / name)
        for name, chosen in (("train", folds != fold), ("test", folds == fold)):
            with (folder / f"{name}.csv").open("w") as file:
                csv.writer(file).writerows([header, *itertools.compress(rows, chosen)])
        train("--flagfile=people", f"--data={folder}", f"--label_table={table}", f"--run={scratch / str(fold)}")
        model = ModelFolder.open(scratch / str(fold))
        report = scoring.evaluate(model, records.open_or_prepare(folder, SourceOptions()))
        categories, vad = report["targets"]["emotions"], report["vad"]
        figures.append((categories["map"], categories["floor"]["map"], vad["mae"], vad["floor"]["mae"]))
    print("mAP {:.3f} (constant {:.3f}), VAD MAE {:.3f} (constant {:.3f})".format(*np.mean(figures, axis=0)))


if __name__ == "__main__":
    framework.configure()
    with tempfile.TemporaryDirectory() as folder:
        {"few": few, "people": people}[sys.argv[1]](Path(folder), *(Path(path).absolute() for path in sys.argv[2:]))
