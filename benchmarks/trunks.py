"""What the fast trunk loses and the large one gains, each beside the default on the same pictures.

python -m benchmarks.trunks fast FI_FOLDER     the shipped `picture` head on either trunk
python -m benchmarks.trunks large FI_FOLDER    default flags on 32 pictures a class

Both score FI's val split. The cost is CPU time for the trunk alone, which holds up on a busy machine.
"""

import functools
import random
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np

import emotion_tf
from benchmarks import measure
from emotion_tf.backbones import registry, siglip2_variants
from emotion_tf.data import features
from emotion_tf.engines import words
from emotion_tf.engines.head import HeadRunner
from emotion_tf.engines.int8 import Int8Engine
from emotion_tf.models import fast, saved
from emotion_tf.models.stored import ModelFolder
from emotion_tf.system import framework, parallel

PER_CLASS, TIMED_PASSES = 32, 10


def fast_models(*_: Path) -> dict[str, ModelFolder]:
    shipped = ModelFolder.open("picture")
    return {registry.DEFAULT: shipped, registry.FAST: fast.on_fast_trunk(shipped)}


def large_models(scratch: Path, fi: Path) -> dict[str, ModelFolder]:
    for folder in sorted((fi / "train").iterdir()):
        (copy := scratch / "data" / folder.name).mkdir(parents=True)
        for path in random.Random(0).sample(sorted(folder.iterdir()), PER_CLASS):
            (copy / path.name).symlink_to(path)
    train = functools.partial(emotion_tf.train, scratch / "data", engine="int8", samples=0)
    names = registry.DEFAULT, siglip2_variants.LARGE
    return {name: ModelFolder.open(train(scratch / name, backbone=name)) for name in names}


def compare(models: Mapping[str, ModelFolder], fi: Path) -> None:
    paths, right, pooled = sorted((fi / "val").glob("*/*")), [], []
    truth = np.array([path.parent.name for path in paths])
    engines = {name: Int8Engine(saved.trunk(model)) for name, model in models.items()}
    for name, model in models.items():
        crops = (features.whole(path.read_bytes()) for path in paths)
        found = features.extract(crops, len(paths), engines[name], model.manifest.picture.framing)
        target, head = model.manifest.targets[0], HeadRunner(model)
        scores = np.array([head({key: x[row] for key, x in found.items()})[target.name] for row in range(len(paths))])
        offered = np.isin(target.classes, truth)  # FI never asked about neutral.
        right.append(np.array(target.classes)[(scores * offered).argmax(axis=1)] == truth)
        pooled.append(found["pooled"])
        print(f"{name}: top-1 {100 * right[-1].mean():.1f} on {len(paths)} pictures", flush=True)
    gains = 100.0 * right[1] - 100.0 * right[0]
    print(f"difference {gains.mean():+.1f}, within {1.96 * gains.std() / len(gains) ** 0.5:.1f} at 95%")
    if pooled[0].shape == pooled[1].shape:
        print(f"mean cosine of the embeddings {np.vecdot(*map(words.unit, pooled)).mean():.3f}")

    parallel.limit(1)
    costs = [
        [cpu_seconds(engines[name], model.manifest.picture.framing.size) for name, model in models.items()]
        for _ in range(TIMED_PASSES)
    ]
    measure.print_ratios("CPU time for each picture", dict(zip(models, np.min(costs, axis=0), strict=True)))


def cpu_seconds(engine: Int8Engine, size: int) -> float:
    example, start = {"pixels": np.asarray(measure.photo((size, size), 0))}, time.process_time()
    list(engine.map(lambda _: (None, example), range(2)))
    return (time.process_time() - start) / 2


if __name__ == "__main__":
    framework.configure()
    models_of, source = {"fast": fast_models, "large": large_models}[sys.argv[1]], Path(sys.argv[2]).absolute()
    measure.in_scratch(lambda scratch: compare(models_of(scratch, source), source))
