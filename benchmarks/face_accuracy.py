"""The figures of docs/face_model.md, from the tables that recipes/face_data.py writes.

python -m benchmarks.face_accuracy TABLES [MODEL [SPLIT [ENGINE]]]     by default: face, test and int8
"""

import csv
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance
from scipy import stats

from emotion_tf.engines import selection
from emotion_tf.engines.head import HeadRunner
from emotion_tf.media import images
from emotion_tf.models import saved
from emotion_tf.models.stored import ModelFolder

Change = Callable[[Image.Image], Image.Image]

CALM, NEGATIVE = ["happy", "neutral"], ["angry", "disgust", "fear", "sad"]
EXPRESSIONS = sorted([*CALM, *NEGATIVE, "surprise"])
CHANGES: dict[str, Change] = {
    "grey": lambda image: image.convert("L").convert("RGB"),
    "a third as bright": lambda image: ImageEnhance.Brightness(image).enhance(1 / 3),
    "turned by 20 degrees": lambda image: image.rotate(20, Image.Resampling.BICUBIC),
    **{f"{side} pixels": lambda image, side=side: image.resize((side, side)) for side in (32, 16, 12)},
}


def labelled(table: Path, split: str) -> tuple[list[Path], np.ndarray]:
    """Where there are votes, only the faces that most of the ten raters gave one of the seven expressions."""
    with table.open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split]
    names = [row.get("emotion") or next((x for x in EXPRESSIONS if int(row[x]) > 5), "") for row in rows]
    paths = [table.parent / row["path"] for row, name in zip(rows, names, strict=True) if name]
    return paths, np.array(list(filter(None, names)))


class Reader:
    def __init__(self, name: str, engine: str) -> None:
        model = ModelFolder.open(name)
        self._manifest, self._head = model.manifest, HeadRunner(model)
        self._engine = selection.engine_for(saved.trunk(model), engine)

    def chances(self, paths: Sequence[Path], change: Change = lambda image: image) -> np.ndarray:
        def prepare(path: Path) -> tuple[None, dict]:
            return None, {"pixels": self._manifest.picture.framing.pixels(change(images.decode(path).image))}

        return np.array([self._head(found)[self._manifest.main] for _, found in self._engine.map(prepare, paths)])

    def answers(self, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `--model=face` gives them, and as `--people` does, which may find a face unclear."""
        named = np.array(self._manifest.targets[0].classes)[chances[:, :-1].argmax(axis=1)]
        return named, np.where(chances[:, -1] > self._manifest.unclear, "unclear", named)


def share(hits: np.ndarray) -> str:
    low, high = stats.binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return f"{100 * hits.mean():.1f} ({100 * low:.1f} to {100 * high:.1f}) of {len(hits)}"


def main(tables: str, model: str = "face", split: str = "test", engine: str = "int8") -> None:
    reader = Reader(model, engine)
    for name in ("rafdb", "ferplus", "candid"):
        paths, truth = labelled(Path(tables, f"{name}.csv"), split)
        (named, given), readable = reader.answers(reader.chances(paths)), truth != "unclear"
        print(f"{name}: top-1 {share((named == truth)[readable])}")
        print(f"  a constant {share((truth == commonest(truth))[readable])}")
        print(f"  with null as wrong {share((given == truth)[readable])}")
        print(f"  calm or happy, called negative {share(np.isin(given, NEGATIVE)[np.isin(truth, CALM)])}")
        recalls = {x: (given if x == "unclear" else named)[truth == x] == x for x in np.unique(truth)}
        print("  recall: " + ", ".join(f"{x} {hits.sum()} of {len(hits)}" for x, hits in recalls.items()))
        for how, change in CHANGES.items() if name == "rafdb" else ():
            named, given = reader.answers(reader.chances(paths, change))
            print(f"  {how}: top-1 {share(named == truth)}; null {100 * np.mean(given == 'unclear'):.1f}")


def commonest(names: np.ndarray) -> str:
    return max(EXPRESSIONS, key=lambda name: (names == name).sum())


if __name__ == "__main__":
    main(*sys.argv[1:])
