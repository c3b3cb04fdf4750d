import csv
import json
import os
import shutil
import subprocess
import sys

import pytest

from emotion_tf.bin import main
from emotion_tf.models import stored
from tests import pictures

ODD_NAME = os.fsdecode(b'=1+1,"caf\xe9"\n\x1b.png')


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.makedirs("photos/deep")
    shutil.copy(pictures.TEMPLE, "photos/deep/temple.jpg")
    shutil.copy(pictures.FLOWER, ODD_NAME)
    (tmp_path / "photos/empty.jpg").touch()
    (tmp_path / "photos/notes.txt").touch()
    return tmp_path


def test_json_lines_carry_errors_and_the_status_says_so(cli, photos):
    outcome = cli("predict", "photos/", ODD_NAME, "--output=out.jsonl", status=1)
    temple, empty, odd = map(json.loads, (photos / "out.jsonl").read_text().splitlines())
    assert list(temple) == [
        "path",
        "width",
        "height",
        "emotion",
        "scores",
        "neutral",
        "valence",
        "arousal",
        "intervals",
        "attributes",
        "rating_scale",
    ]
    assert (temple["path"], odd["path"]) == ("photos/deep/temple.jpg", ODD_NAME)
    assert empty == {"path": "photos/empty.jpg", "error": "the file is empty"}
    assert "2 scored, 1 failed, 1 other files skipped" in outcome.err


def test_csv_has_a_fixed_header_and_keeps_names_as_text(cli, photos):
    cli("predict", "photos/empty.jpg", ODD_NAME, "--output=out.csv", status=1)
    with open("out.csv", newline="", encoding="utf-8", errors="surrogateescape") as file:
        empty, odd = csv.DictReader(file)
    assert (empty["error"], empty["scores.awe"]) == ("the file is empty", "")
    assert (odd["path"], odd["error"], odd["neutral"]) == (f"'{ODD_NAME}", "", "false")
    assert 0 < float(odd["attributes.brightness"]) < 1


def test_the_table_shows_free_labels_and_no_control_characters(cli, photos):
    header, row = cli("predict", ODD_NAME, "--labels=flower,truck").out.splitlines()
    assert (header.split()[0], row.split()[0]) == ("emotion", "flower")
    assert row.isprintable()


def test_an_output_is_overwritten_only_when_asked(cli, photos):
    (photos / "out.jsonl").write_text("precious")
    assert "--overwrite" in cli("predict", ODD_NAME, "--output=out.jsonl", status=2).err
    cli("predict", ODD_NAME, "--output=out.jsonl", "--overwrite", "--model=absent", status=2)
    assert (photos / "out.jsonl").read_text() == "precious"
    cli("predict", ODD_NAME, "--output=out.jsonl", "--overwrite")
    assert "emotion" in json.loads((photos / "out.jsonl").read_text())


@pytest.mark.parametrize("name", [stored.HEAD_WEIGHTS, stored.HEAD_GRAPH, stored.MANIFEST])
def test_a_damaged_model_is_fatal(cli, photos, name):
    shutil.copytree(stored.SHIPPED / "picture", "run")
    (photos / "run" / name).write_bytes((photos / "run" / name).read_bytes()[:-4] + b"junk")
    assert f"{name} is damaged" in cli("predict", ODD_NAME, "--model=run", status=2).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["predict"], "expected pictures"),
        (["predict", "a.jpg", "--output=a.xlsx"], ".jsonl or .csv"),
        (["predict", "a.jpg", "--colour"], "colour"),
        (["train", "--data=x"], "--run must be given"),
        (["train", "--flagfile=absent"], "picture"),
        (["prepare", "--source=absent", "--records=r"], "does not exist"),
        (["forecast"], "no command"),
    ],
)
def test_misuse_gets_a_message(cli, photos, arguments, cause):
    assert cause in cli(*arguments, status=2).err


def imports_and_output(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", *arguments], capture_output=True, text=True, check=True
    )
    timings = [line for line in done.stderr.splitlines() if line.startswith("import time:")]
    assert len(timings) == len(done.stderr.splitlines()), "something else was written to stderr"
    return {line.split("|")[-1].strip() for line in timings}, done.stdout


@pytest.mark.parametrize("command", main.COMMANDS)
def test_help_shows_an_example_without_tensorflow(command):
    modules, out = imports_and_output(f"emotion_tf.bin.{command}", "--help")
    assert f"emotion-tf {command}" in out and "--logtostderr" not in out
    assert not {"tensorflow", "keras"} & modules


def test_a_warm_predict_is_silent_offline_and_without_tensorflow(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    modules, out = imports_and_output("emotion_tf.bin.predict", pictures.TEMPLE, "--engine=int8", "--labels=old,new")
    assert "china.jpg" in out and "onnxruntime" in modules
    assert not {"tensorflow", "keras", "requests"} & modules


def test_fast_gives_other_scores_for_the_same_answer(cli):
    usual, fast = (json.loads(cli("predict", pictures.FLOWER, "--output=-", *flag).out) for flag in ([], ["--fast"]))
    assert usual["emotion"] == fast["emotion"] and usual["scores"] != fast["scores"]
    assert "--fast needs" in cli("predict", pictures.FLOWER, "--fast", "--model=face", status=2).err
