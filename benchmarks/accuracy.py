"""The shipped recipe's accuracy on pictures that it was not trained on.

python -m benchmarks.accuracy oasis FI_FOLDER OASIS_TABLE    cross-validation across OASIS's themes
python -m benchmarks.accuracy few FI_FOLDER                  default flags on 32 pictures a class
python -m benchmarks.accuracy people EMOTIC LABEL_TABLE      cross-validation across EMOTIC's train pictures
"""

import csv
import itertools
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from emotion_tf.backbones import registry
from emotion_tf.data import features, records
from emotion_tf.engines.head import HeadRunner
from emotion_tf.engines.int8 import Int8Engine
from emotion_tf.inference import schema
from emotion_tf.models.stored import ModelFolder
from emotion_tf.system import framework
from emotion_tf.tfrecords.layouts import SourceOptions

FOLDS = 5
DRAWS = 3


def train(*flags: str) -> None:
    subprocess.run(
        [sys.executable, "-m", "emotion_tf.bin.train", "--samples=0", *flags], check=True, capture_output=True
    )


def oasis(scratch: Path, fi: Path, table: Path) -> None:
    with table.open() as file:
        rows = [(table.parent / row["path"], row["valence"], row["arousal"]) for row in csv.DictReader(file)]
    themes = [re.sub(r" \d+$", "", path.stem) for path, *_ in rows]
    folds = np.unique(themes, return_inverse=True)[1] % FOLDS
    backbone = registry.find(registry.DEFAULT)
    pictures = (features.whole(path.read_bytes()) for path, *_ in rows)
    found = features.extract(pictures, len(rows), Int8Engine(registry.pinned_trunk()), backbone.framing)

    predicted = np.zeros((len(rows), 3))
    for fold in range(FOLDS):
        with (part := scratch / f"{fold}.csv").open("w") as file:
            csv.writer(file).writerows(
                [("path", "valence", "arousal"), *(rows[i] for i in np.flatnonzero(folds != fold))]
            )
        train("--flagfile=picture", f"--data={fi}", f"--data={part}", f"--run={scratch / str(fold)}")
        head = HeadRunner(model := ModelFolder.open(scratch / str(fold)))
        for row in np.flatnonzero(folds == fold):
            fields = schema.filled(
                schema.fields_of(model.manifest), head({name: column[row] for name, column in found.items()})
            )
            predicted[row] = fields["valence"], fields["arousal"], fields["neutral"]

    valence, arousal = np.array([row[1:] for row in rows], float).T
    dull, strong = (abs(valence - 4) <= 0.75) & (arousal < 3), abs(valence - 4) > 1.5
    print(f"valence r {np.corrcoef(valence, predicted[:, 0])[0, 1]:.3f}")
    print(f"arousal r {np.corrcoef(arousal, predicted[:, 1])[0, 1]:.3f}")
    print(f"neutral on {predicted[dull, 2].mean():.3f} of {dull.sum()} dull pictures")
    print(f"neutral on {predicted[strong, 2].mean():.3f} of {strong.sum()} strong pictures")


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
        {"oasis": oasis, "few": few, "people": people}[sys.argv[1]](
            Path(folder), *(Path(path).absolute() for path in sys.argv[2:])
        )
