"""The training pipeline beside a PyTorch DataLoader with the same crops and flips, on the same cores.

Both deliver uint8 batches. PEER_PYTHON names an interpreter that has torchvision, if this one lacks it.
"""

import itertools
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import measure

SIZES = {"640x480": (640, 480), "1024x768": (1024, 768), "2400x1600": (2400, 1600)}
PHOTOS, BATCH_SIZE, BATCHES = 48, 16, 40
FOLDER = "BENCHMARK_PHOTOS"


def drain(batches: Iterator[object]) -> Callable[[], object]:
    return lambda: sum(1 for _ in itertools.islice(batches, BATCHES))


def ours() -> dict[str, Callable[[], object]]:
    from emotion_tf.system import framework

    framework.load_for_backbones()
    from emotion_tf.data import augmentation, feeding, preparing, rows
    from emotion_tf.framing import Framing
    from emotion_tf.tfrecords.layouts import SourceOptions

    root, jobs = Path(os.environ[FOLDER]), {}
    for name in SIZES:
        part = rows.Rows.of(
            preparing.prepare("folders", root / name, root / f"{name}.records", SourceOptions()), "train"
        )
        batches = augmentation.picture_batches([part], part.labels, Framing(224), 0.08, 0, feeding.Feed(BATCH_SIZE))
        jobs[name] = drain(iter(batches.prefetch(2)))
    return jobs


def pytorch() -> dict[str, Callable[[], object]]:
    from torch.utils import data
    from torchvision import datasets, transforms

    steps = [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip(), transforms.PILToTensor()]
    jobs = {}
    for name in SIZES:
        photos = datasets.ImageFolder(Path(os.environ[FOLDER], name, "train"), transforms.Compose(steps))
        endless = data.RandomSampler(photos, replacement=True, num_samples=10**7)
        jobs[name] = drain(iter(data.DataLoader(photos, BATCH_SIZE, sampler=endless, num_workers=os.cpu_count())))
    return jobs


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        if os.environ.setdefault(FOLDER, folder) == folder:
            for name, size in SIZES.items():
                measure.write_photos(Path(folder, name, "train", "photos"), PHOTOS, size)
        sides = {"emotion-tf": ours, "PyTorch DataLoader": pytorch}
        measure.across_processes(__spec__.name, sides, sys.argv[1:], BATCH_SIZE * BATCHES)
