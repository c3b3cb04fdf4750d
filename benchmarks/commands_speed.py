"""Whole commands, start-up included, beside scripts that do the same job. Downloads are cached, features are not."""

import functools
import shutil
import sys
from pathlib import Path

from benchmarks import measure
from emotion_tf.cache import location

PHOTOS, PREPARED = 100 * measure.SCALE, 1000 * measure.SCALE
# What a user would write: check that each picture decodes, and store it.
WRITE_RECORDS = """
import pathlib, sys, tensorflow as tf
from PIL import Image
with tf.io.TFRecordWriter(sys.argv[2]) as writer:
    for path in pathlib.Path(sys.argv[1]).glob("*/*"):
        Image.open(path).load()
        example = tf.train.Example()
        example.features.feature["image"].bytes_list.value.append(path.read_bytes())
        example.features.feature["label"].bytes_list.value.append(path.parent.name.encode())
        writer.write(example.SerializeToString())
"""


def main(scratch: Path) -> None:
    (home := scratch / "home").mkdir()
    for name in ("models", "graphs", "words"):
        (home / name).symlink_to(location.home() / name)
    environment = {"EMOTION_TF_HOME": str(home), "HF_HUB_OFFLINE": "1", "TF_CPP_MIN_LOG_LEVEL": "3"}

    def compare(title: str, ours: list[object], peer: list[object], rounds: int = 1) -> None:
        shutil.rmtree(home / "features", ignore_errors=True)
        commands = {"emotion-tf": ["-m", "emotion_tf.bin.main", *ours], "peer": peer}
        jobs = {
            k: functools.partial(measure.process_cost, [sys.executable, *x], **environment) for k, x in commands.items()
        }
        measure.print_ratios(title, measure.side_by_side(jobs, rounds))

    data, large, script = scratch / "data", scratch / "large", ["-m", "benchmarks.siglip2_peer"]
    paths = measure.write_photos(scratch / "photos", PHOTOS, (1600, 1200))
    for index in range(PREPARED):
        for folder in (large, data)[: 1 + (index < PHOTOS)]:
            (own := folder / ("temple", "flower")[index % 2]).mkdir(parents=True, exist_ok=True)
            (own / f"{index}.jpg").write_bytes(paths[index % PHOTOS].read_bytes() + bytes(index // PHOTOS))

    compare("predict, one photo", ["predict", paths[0]], [*script, "predict", paths[0]], 3)
    compare(
        "predict --labels, one photo", ["predict", paths[0], "--labels=cozy,eerie"], [*script, "labels", paths[0]], 3
    )
    compare(f"predict, {PHOTOS} photos", ["predict", data], [*script, "predict", data])
    run, records = scratch / "run", scratch / "records"
    compare(
        f"train, {PHOTOS} photos",
        ["train", f"--data={data}", f"--run={run}", "--test_fraction=0"],
        [*script, "train", data],
    )
    evaluate = ["evaluate", f"--data={data}", f"--model={run}", "--split=all"]
    compare(f"evaluate, {PHOTOS} photos", evaluate, [*script, "evaluate", data])
    prepare = ["prepare", f"--source={large}", f"--records={records}"]
    compare(f"prepare, {PREPARED} photos", prepare, ["-c", WRITE_RECORDS, large, scratch / "peer.tfrecord"])


if __name__ == "__main__":
    measure.in_scratch(main)
