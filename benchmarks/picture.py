"""The figures in `picture`'s card: `python -m benchmarks.picture TABLES [MODEL [SPLIT]]`.

TABLES is what recipes/picture_data.py wrote. SPLIT is `test` by default; OASIS and the portraits have just one each.
"""

import sys
from pathlib import Path

import pandas as pd

from emotion_tf.data import features
from emotion_tf.engines.head import HeadRunner
from emotion_tf.engines.int8 import Int8Engine
from emotion_tf.evaluation import metrics
from emotion_tf.inference import schema
from emotion_tf.labels import EMOTIONS, NEUTRAL, UNKNOWN, Kind, Target
from emotion_tf.models import saved
from emotion_tf.models.stored import ModelFolder

PLEASANT, UNPLEASANT = EMOTIONS[:4], EMOTIONS[4:]


def answered(model: ModelFolder, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, with each field of the model's answer under `said.`. Ratings are from 1 to 7, as the tables' are."""
    crops = (features.whole(Path(path).read_bytes()) for path in rows.path)
    found = features.extract(crops, len(rows), Int8Engine(saved.trunk(model)), model.manifest.picture.framing)
    head, fields = HeadRunner(model), schema.fields_of(model.manifest, scale=(1, 7))
    outputs = [head({name: column[row] for name, column in found.items()}) for row in range(len(rows))]
    flat = pd.json_normalize([{field.name: field.value(each) for field in fields} for each in outputs])
    return rows.reset_index(drop=True).join(flat.add_prefix("said."))


def share(title: str, hits: pd.Series) -> None:
    print(f"  {title}: {hits.mean():.1%}, {hits.sum()} of {len(hits)}")


def rating(rows: pd.DataFrame, name: str) -> None:
    print(f"  {name}: r {rows[name].corr(rows[f'said.{name}']):.3f} on {len(rows)}")
    if (low := f"said.intervals.{name}.low") in rows:
        share("within its interval", rows[name].between(rows[low], rows[f"said.intervals.{name}.high"]))


def fi(rows: pd.DataFrame) -> None:
    scores, truth = rows[[f"said.scores.{name}" for name in EMOTIONS]].to_numpy(), rows.emotion.map(EMOTIONS.index)
    figures = metrics.score(Target("emotion", Kind.CLASS, EMOTIONS), truth.to_numpy("f4")[:, None], scores)
    print(f"  among the eight: {metrics.headline(figures)}")
    share("called neutral", rows["said.neutral"])


def everyday(rows: pd.DataFrame) -> None:
    said = rows["said.emotion"]
    share("the first label", said == rows["first"])
    share("the first or the second", (said == rows["first"]) | (said == rows.second))
    share("harmless, called unpleasant", said[~rows["first"].isin(UNPLEASANT)].isin(UNPLEASANT))


def emotion6(rows: pd.DataFrame) -> None:
    rating(rows, "valence")
    unpleasant = rows["said.emotion"][rows.valence < 3.25]
    share("unpleasant, named so", unpleasant.isin(UNPLEASANT))
    share("unpleasant, called pleasant", unpleasant.isin(PLEASANT))


def oasis(rows: pd.DataFrame) -> None:
    emotion6(rows)
    rating(rows, "arousal")
    share("dull, called neutral", rows["said.neutral"][(abs(rows.valence - 4) <= 0.75) & (rows.arousal < 3)])
    share("strong, called neutral", rows["said.neutral"][abs(rows.valence - 4) > 1.5])


def expressions(rows: pd.DataFrame) -> None:
    said, truth = rows["said.attributes.facial_expression"].fillna(UNKNOWN), rows.facial_expression
    share("no face or one at rest, given an expression", said[truth == UNKNOWN] != UNKNOWN)
    share("an expression, given that one", (said == truth)[truth != UNKNOWN])
    share("an expression, given another", ((said != truth) & (said != UNKNOWN))[truth != UNKNOWN])


def unseen_portraits(rows: pd.DataFrame) -> None:
    said = rows["said.attributes.facial_expression"]
    share("calm, given an expression", said.notna())
    share("calm, given disgust", said == "disgust")
    share("calm, called unpleasant", rows["said.emotion"].isin(UNPLEASANT))


def main(tables: str, name: str = "picture", split: str = "test") -> None:
    model, everything = ModelFolder.open(name), []
    for report in (fi, everyday, emotion6, oasis, expressions, unseen_portraits):
        rows = pd.read_csv(Path(tables, f"{report.__name__}.csv"))
        everything.append(
            answered(model, rows[rows.split == {oasis: "val", unseen_portraits: "test"}.get(report, split)])
        )
        print(report.__name__)
        report(everything[-1])
    rows = pd.concat(everything).drop_duplicates("path")
    said, above = rows["said.emotion"], rows["said.valence"] > 4
    print("all of them")
    share("valence on the other side of the middle", said.isin(UNPLEASANT) & above | said.isin(PLEASANT) & ~above)
    share("`neutral` at odds with the emotion", rows["said.neutral"] != (said == NEUTRAL))


if __name__ == "__main__":
    main(*sys.argv[1:])
