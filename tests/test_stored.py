"""Records and runs as earlier releases wrote them. The files in stored/ are never regenerated."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest

import emotion_tf
from emotion_tf.backbones import registry
from emotion_tf.data.records import Records
from emotion_tf.evaluation import scoring
from emotion_tf.inference import schema
from emotion_tf.manifest import Manifest
from emotion_tf.models import migration
from emotion_tf.models.stored import ModelFolder
from tests import pictures

STORED = Path(__file__).with_name("stored")


def test_format_1_opens_whole():
    report = scoring.evaluate(ModelFolder.open(STORED / "run_1"), Records.open(STORED / "records_1"), "all")
    assert (report["examples"], report["overlap"]) == (24, {"training": 16, "calibration": 4})
    assert report["targets"]["emotion"]["top1"] == 1
    assert report["targets"]["brightness"]["mae"] == pytest.approx(0.0508, abs=1e-4)


def test_format_2_opens_whole():
    report = scoring.evaluate(ModelFolder.open(STORED / "run_2"), Records.open(STORED / "records_2"), "all")
    assert (report["examples"], report["with_a_face"], report["overlap"]) == (12, 6, {"training": 8, "calibration": 4})
    assert report["targets"]["emotions"]["map"] == 1
    assert report["vad"]["mae"] == pytest.approx(0.7363, abs=1e-3)


def test_records_of_format_3_open_whole():
    records = Records.open(STORED / "records_3")
    train = records.columns("train")
    assert (records.sizes, train.faces.sum()) == ({"train": 12, "val": 4, "test": 4}, 6)
    assert sorted(train.labels["valence"].flat) == [2] * 6 + [9] * 6
    assert scoring.evaluate(ModelFolder.open(STORED / "run_2"), records, "all")["examples"] == 20


@pytest.mark.parametrize(
    ("name", "merged_blocks", "scores"),
    [
        ("run_1_siglip2", 0, [[0.469, 0.159, 0.372], [0.308, 0.612, 0.080], [0.038, 0.109, 0.852]]),
        ("run_2_siglip2", 3, [[0.456, 0.153, 0.391], [0.300, 0.621, 0.079], [0.041, 0.120, 0.839]]),
        ("run_3_siglip2", 3, [[0.010, 0.990], [0.999, 0.001], [0.812, 0.188]]),
    ],
)
def test_a_run_keeps_its_trunk_and_its_releases_scores_when_the_default_changes(
    monkeypatch, name, merged_blocks, scores
):
    monkeypatch.setitem(registry.BACKBONES, "siglip2", dataclasses.replace(registry.find("siglip2"), merged_blocks=8))
    model = emotion_tf.load(STORED / name)
    found = model.predict([pictures.TEMPLE, pictures.FLOWER, pictures.PORTRAIT])
    assert model.manifest.picture.merged_blocks == merged_blocks
    np.testing.assert_allclose([list(each.scores.values()) for each in found], scores, atol=0.05)


def test_a_runs_rule_for_neutral_is_kept():
    fields = json.loads((STORED / "run_2/manifest.json").read_text())
    fields["neutral"] = {"min_valence": 4.2, "max_valence": 7.2, "max_arousal": 4.4}
    manifest = Manifest.from_json(
        migration.upgraded(fields, 2, fields["checksums"], ModelFolder.open(STORED / "run_2").read)
    )
    (neutral,) = (field for field in schema.fields_of(manifest) if field.name == "neutral")
    answers = [neutral.value({"valence": np.array([v]), "arousal": np.array([a])}) for v, a in ((5, 4), (5, 5), (8, 4))]
    assert answers == [True, False, False]
