"""Writes the tables that `picture` is trained on, their plain pictures, and `data.flags`, which lists the tables.

    python recipes/picture_data.py DATA OUT

DATA holds fi/ and rafdb/, as {train,val}/<class>/, and oasis/, emotion6/ and everyday/, with their tables. Half of each
`val` becomes `test`, which neither chooses nor calibrates anything. Ratings are written from 1 to 7, as OASIS's are.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import picture_plain
from PIL import Image, ImageOps

from emotion_tf import labels
from emotion_tf.detection import faces
from emotion_tf.tfrecords.splits import lot

_PLAIN_PICTURES = 450
_OASIS_VAL = 0.14
# A candid crop's side in pixels: from which its face shows in the whole photo, and at which it serves as a portrait.
_VISIBLE_CROP, _PORTRAIT_CROP = 56, 128
_PORTRAITS = {"neutral": 120, "happy": 60, "sad": 30, "angry": 30, "surprise": 25, "fear": 15, "disgust": 15}
_UNSEEN_PORTRAITS = 50
_FI_SEARCHED = 0.2
_SIDES = {"pleasant": labels.EMOTIONS[:4], "unpleasant": labels.EMOTIONS[4:]}
_GROUPS = "class_groups=" + ",".join(f"{side}:{'+'.join(names)}" for side, names in _SIDES.items())
_VOTES = ["anger", "disgust", "fear", "joy", "sadness", "neutral"]
_RANKED = "ranked_columns=first,second::number_columns=valence"
_FLAGS = {
    "fi": "weight=1",
    "oasis": f"weight=3::{_GROUPS}",
    "emotion6": "weight=1.5",
    "emotion6_votes": f"weight=0.5::vote_columns={','.join(_VOTES)}::class_groups=joy:{'+'.join(_SIDES['pleasant'])}",
    "everyday": f"weight=1.5::{_RANKED}",
    "everyday_fi": f"weight=0.7::{_RANKED}::{_GROUPS}",
    "plain": "weight=0.5",
    "calm_portraits": "weight=0.5",
    "expressions": "weight=1",
}


def main(data: Path, out: Path) -> None:
    (out / "plain").mkdir(parents=True, exist_ok=True)
    fi, everyday = _folders(data / "fi", "emotion"), _everyday(data / "everyday/pictures.csv")
    emotion6, crops = _halved(_read(data / "emotion6/labels.csv")), _read(data / "everyday/faces.csv")
    crops["side"] = [Image.open(path).width for path in crops.path]
    close = crops[crops.side >= _PORTRAIT_CROP], _folders(data / "rafdb", "expression")
    portraits = _portraits(*close)
    unseen = pd.concat(rows.query("split != 'train' and expression == 'neutral'")[:_UNSEEN_PORTRAITS] for rows in close)
    tables = {
        "fi": fi,
        "oasis": _oasis(data / "oasis/labels.csv"),
        # Emotion6's arousal is another thing than OASIS's, and its scattered votes would flatten the calibration.
        "emotion6": emotion6[["path", "split"]].assign(valence=0.75 * emotion6.valence + 0.25),
        "emotion6_votes": emotion6.query("split == 'train'")[["path", "split", *_VOTES]],
        "everyday": everyday[~everyday.path.isin(fi.path)],
        "everyday_fi": _by_side(everyday[everyday.path.isin(fi.path)]),
        "plain": _plain(out / "plain"),
        "calm_portraits": portraits.query("expression == 'neutral'")[["path", "split"]].assign(emotion=labels.NEUTRAL),
        "unseen_portraits": unseen[["path"]].assign(split="test"),  # For the benchmark alone.
        "expressions": _expressions(data, crops, portraits, fi, everyday),
    }
    for name, table in tables.items():
        table.round(3).to_csv(out / f"{name}.csv", index=False)
    (out / "data.flags").write_text("".join(f"--data={out / name}.csv::{own}\n" for name, own in _FLAGS.items()))


def _read(table: Path) -> pd.DataFrame:
    rows = pd.read_csv(table)
    return rows.assign(path=[(table.parent / path).resolve() for path in rows.path])


def _folders(root: Path, column: str) -> pd.DataFrame:
    rows = [(path, *path.parts[-3:-1]) for path in sorted(root.glob("*/*/*.jpg"))]
    return _halved(pd.DataFrame(rows, columns=["path", "split", column]))


def _halved(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(split=rows.split.mask((rows.split == "val") & (_lots(rows) < 0.5), "test"))


def _lots(rows: pd.DataFrame) -> np.ndarray:
    return np.array([lot(path.name) for path in rows.path])


def _oasis(table: Path) -> pd.DataFrame:
    """Its ratings also say whether a picture is pleasant, unpleasant or neutral, where they leave no doubt."""
    rows = _read(table)
    themes = [path.stem.rstrip("0123456789 ") for path in rows.path]
    dull = (abs(rows.valence - 4) <= 0.9) & (rows.arousal < 3.3)
    feeling = np.select([dull, rows.valence < 3.25, rows.valence > 5.25], ["neutral", "unpleasant", "pleasant"], "")
    return rows.assign(split=["val" if lot(theme) < _OASIS_VAL else "train" for theme in themes], emotion=feeling)


def _everyday(table: Path) -> pd.DataFrame:
    """Model-made valence, on the line that fits people's. It may not set the intervals, and its arousal is left out."""
    rows = _read(table)
    rows = _halved(rows.assign(split=rows.split.mask(rows.path.map(lambda path: path.parts[-4] == "fi"), "train")))
    trained = rows.split == "train"
    valence = (0.65 * rows.valence + 0.75).where(trained)
    second = rows.second.mask(rows.split == "val", rows["first"])  # Shared votes would flatten the calibration.
    return rows.drop(columns="arousal").assign(valence=valence, second=second)


def _by_side(rows: pd.DataFrame) -> pd.DataFrame:
    """Among the eight, FI's own raters have the word."""
    return rows.replace({name: side for side, names in _SIDES.items() for name in names})


def _plain(folder: Path) -> pd.DataFrame:
    """Rated as OASIS's raters rate paper and walls."""
    paths = [folder / f"{seed}.{'jpg' if seed % 2 else 'png'}" for seed in range(_PLAIN_PICTURES)]
    for seed, path in enumerate(paths):
        if not path.exists():
            picture_plain.draw(seed).save(path)
    return pd.DataFrame({"path": paths, "split": "train", "emotion": labels.NEUTRAL, "valence": 4.1, "arousal": 2.0})


def _portraits(*sets: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(
        rows[(rows.split == "train") & (rows.expression == name)].sample(count, random_state=0)
        for rows in sets
        for name, count in _PORTRAITS.items()
    )


def _expressions(
    data: Path, crops: pd.DataFrame, portraits: pd.DataFrame, fi: pd.DataFrame, everyday: pd.DataFrame
) -> pd.DataFrame:
    """Photos under their largest face's expression, close portraits, and photos in which YuNet finds no face."""
    photos = {f"fi-{path.stem}": path for path in fi.path}
    photos |= {f"coco-{int(path.stem)}": path for path in data.glob("everyday/images/*.jpg")}
    largest = (
        crops[crops.side >= _VISIBLE_CROP].sort_values("side", kind="stable").drop_duplicates("group", keep="last")
    )
    with_faces = largest.assign(path=largest.group.map(photos)).dropna(subset="path")

    detect = faces.YuNet()
    searched = pd.concat([everyday, fi.query("split == 'train'").sample(frac=_FI_SEARCHED, random_state=0)])
    searched = searched[~searched.path.isin(crops.group.map(photos))].drop_duplicates("path")
    small = (np.asarray(ImageOps.contain(Image.open(path).convert("RGB"), (256, 256))) for path in searched.path)
    empty = searched[[not len(detect(pixels)) for pixels in small]]

    rows = pd.concat([_halved(with_faces), portraits, empty]).reset_index()
    shown = rows.expression.where(rows.expression.isin(labels.EXPRESSIONS), labels.UNKNOWN)
    return rows[["path", "split"]].assign(facial_expression=shown)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
