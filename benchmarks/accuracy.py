"""The accuracy of recipes, on pictures that they were not trained on.

python -m benchmarks.accuracy few FI_FOLDER     default flags on 32 pictures a class
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

from emotion_tf.data import preparing
from emotion_tf.models.stored import ModelFolder
from emotion_tf.system import framework
from emotion_tf.tfrecords.options import SourceOptions

DRAWS = 3


def train(*flags: str) -> None:
    subprocess.run(
        [sys.executable, "-m", "emotion_tf.bin.train", "--samples=0", *flags], check=True, capture_output=True
    )


def few(scratch: Path, fi: Path) -> None:
    from emotion_tf.evaluation import metrics, scoring

    held_out = preparing.open_or_prepare(fi, SourceOptions())
    for draw in range(DRAWS):
        for folder in sorted((fi / "train").iterdir()):
            (copy := scratch / f"data{draw}" / folder.name).mkdir(parents=True)
            for path in random.Random(draw).sample(sorted(folder.iterdir()), 32):
                (copy / path.name).symlink_to(path)
        train(f"--data={scratch}/data{draw}", f"--run={scratch}/run{draw}")
        report = scoring.evaluate(ModelFolder.open(scratch / f"run{draw}"), held_out, "val")
        print(metrics.headline(report["targets"]["emotion"]), flush=True)


if __name__ == "__main__":
    framework.configure()
    with tempfile.TemporaryDirectory() as folder:
        {"few": few}[sys.argv[1]](Path(folder), *(Path(path).absolute() for path in sys.argv[2:]))
