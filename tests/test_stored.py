"""Records and runs as earlier releases wrote them. The files in stored/ are never regenerated."""

from pathlib import Path

import pytest

from emotion_tf.data.records import Records
from emotion_tf.evaluation import scoring
from emotion_tf.models.stored import ModelFolder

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
