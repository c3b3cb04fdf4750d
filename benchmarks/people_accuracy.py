"""The figures of docs/people_model.md that `evaluate` does not give.

python -m benchmarks.people_accuracy PEOPLE_TABLE     the table that recipes/people_data.py writes
"""

import sys
from pathlib import Path

import numpy as np
import pandas

import emotion_tf
from benchmarks import measure

CORNERS = ["x1", "y1", "x2", "y2"]
OWN_BOXES = 80
SHOWN = {"happy": "Happiness", "angry": "Anger", "sad": "Sadness"}


def shipped(val: pandas.DataFrame) -> None:
    boxes = {path: rows[CORNERS].to_numpy() for path, rows in val.groupby("path")}
    found = emotion_tf.load("people").predict(list(boxes), boxes=boxes)
    people = [person for picture in found for person in picture.people]
    print(f"{len(people)} people, with {np.mean([len(person.emotions) for person in people]):.1f} categories each")
    for expression, category in SHOWN.items():
        own = [person for person in people if person.expression == expression]
        named, happy = (sum(name in person.emotions for person in own) for name in (category, "Happiness"))
        valence = np.mean([person.valence for person in own])
        print(f"{len(own)} {expression} faces: {named} {category}, {happy} Happiness, valence {valence:.1f}")


def own_classes(table: pandas.DataFrame, scratch: Path) -> None:
    """Default flags, on two classes that are made from the table's valence."""
    table = table[(table["valence"] - 5).abs() >= 2]
    table = table.assign(mood=np.where(table["valence"] > 5, "cheerful", "troubled"))
    columns, train = ["path", *CORNERS, "mood"], table[table["split"] == "train"]
    train.groupby("mood").sample(OWN_BOXES // 2, random_state=0)[columns].to_csv(scratch / "own.csv", index=False)
    table[table["split"] == "val"][columns].to_csv(scratch / "others.csv", index=False)
    run = emotion_tf.train(scratch / "own.csv", scratch / "run")
    figures = emotion_tf.evaluate(scratch / "others.csv", run, split="all")["targets"]["mood"]
    print(f"own classes from {OWN_BOXES} boxes: top-1 {figures['top1']:.3f} on {figures['examples']} people")


def main(scratch: Path) -> None:
    table = pandas.read_csv(source := Path(sys.argv[1]).absolute())
    table["path"] = [str((source.parent / path).resolve()) for path in table["path"]]
    own_classes(table, scratch)
    shipped(table[table["split"] == "val"])


if __name__ == "__main__":
    measure.in_scratch(main)
