"""How many of 20 wrong labels, planted among 240 of FI, are in the audit's first 30.

python -m benchmarks.audit_accuracy FI_FOLDER [DRAWS]

Each draw takes 30 pictures of each class. The method was chosen on the even pictures of `train`, in the order of their
names, so this draws from the odd ones. The adviser was trained on those and abstains, so it is tried on `val`.
"""

import random
import sys
import tempfile
from pathlib import Path

import numpy as np

import emotion_tf

EACH_CLASS, PLANTED, FIRST, WANTED = 30, 20, 30, 15


def plant(pictures: dict[str, list[Path]], folder: Path, seed: int) -> set[str]:
    """Fills class folders, and returns the paths of the pictures that are in a wrong one."""
    chance = random.Random(seed)
    drawn = [(name, path) for name, paths in pictures.items() for path in chance.sample(paths, EACH_CLASS)]
    chance.shuffle(drawn)
    links = []
    for number, (name, path) in enumerate(drawn):
        label = chance.choice([other for other in pictures if other != name]) if number < PLANTED else name
        (folder / label).mkdir(exist_ok=True)
        links.append(link := folder / label / f"{number}.jpg")
        link.symlink_to(path)
    return set(map(str, links[:PLANTED]))


def measure(pictures: dict[str, list[Path]], draws: int, advisers: tuple[str | None, ...]) -> None:
    found: dict[str | None, list[int]] = {adviser: [] for adviser in advisers}
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(draws):
            # One path for all draws, so that the cache holds the records of only the last.
            (folder := Path(scratch, "labels")).mkdir()
            wrong = plant(pictures, folder, seed)
            for adviser, counts in found.items():
                labels = emotion_tf.audit(folder, adviser=adviser)["labels"]
                counts.append(sum(entry["path"] in wrong for entry in labels[:FIRST]))
            folder.rename(Path(scratch, str(seed)))
    for adviser, counts in found.items():
        print(
            f"  adviser {adviser}: mean {np.mean(counts):.1f}, worst {min(counts)}, "
            f"{WANTED} or more in {sum(count >= WANTED for count in counts)} of {draws} draws",
            flush=True,
        )


if __name__ == "__main__":
    fi, draws = Path(sys.argv[1]).absolute(), int(sys.argv[2]) if sys.argv[2:] else 30
    for split, step, advisers in (("train", 2, (None,)), ("val", 1, (None, "auto"))):
        by_class: dict[str, list[Path]] = {}
        for picture in sorted((fi / split).glob("*/*"))[step - 1 :: step]:
            by_class.setdefault(picture.parent.name, []).append(picture)
        print(split)
        measure(by_class, draws, advisers)
