"""MBN's experiments, at a tiny size."""

import json

import numpy as np
import pytest

import emotion_tf
from emotion_tf import manifest
from emotion_tf.models import stored
from emotion_tf.serving import signatures
from tests import emotic, pictures

SMALL = "tests.backbones.own_backbones:small"
TINY = [f"--body={SMALL}", f"--context={SMALL}", "--context_weights=", "--image_size=32", "--batch_size=12"]


def read(run):
    return emotion_tf.load(run).predict(emotic.picture(["green", "blue"], 999), boxes=emotic.BOXES).people


@pytest.mark.slow
def test_the_papers_recipes_with_both_pre_trained_branches(cli, people_records, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = f"--data={people_records.path}"
    pictures.write(tmp_path / "fer", [f"train/{name}/{index}.jpg" for name in ("happy", "sad") for index in range(2)])
    cli("train", "--flagfile=sfer_fer2013", "--data=fer", "--run=runs/sfer", "--epochs=1")
    cli(
        "train",
        "--flagfile=body_pretext",
        data,
        "--run=runs/body",
        f"--body={SMALL}",
        "--body_size=32",
        "--learning_rate=0.05",
    )
    assert "gender: top1 1.000" in cli("evaluate", data, "--model=runs/body").out
    for command in (["predict", pictures.TEMPLE], ["export", "--output=out"]):
        assert "training task only" in cli(*command, "--model=runs/body", status=2).err

    flags = [data, *TINY, "--body=runs/body", "--epochs=30", "--step_epochs=20", "--learning_rate=0.004"]
    cli("train", "--flagfile=mbn_emotic", *flags, "--run=mbn")
    cli("train", "--flagfile=mbn_emotic_vad", *flags, "--run=vad")
    for view, file in (("body", "runs/body/body.safetensors"), ("face", "runs/sfer/trunk.safetensors")):
        assert (tmp_path / "mbn" / f"{view}.safetensors").read_bytes() == (tmp_path / file).read_bytes()
    happy, sad = read("mbn")
    assert 1 > happy.scores["Happiness"] > 0.5 > sad.scores["Happiness"] > 0 and happy.valence is None
    happy, sad = read("vad")
    assert happy.valence > sad.valence + 2 and happy.scores is None

    cli("evaluate", data, "--model=mbn", "--output=mbn.json")
    report = json.loads((tmp_path / "mbn.json").read_text())
    assert (report["examples"], report["unit"], report["with_a_face"]) == (4, "people", 2)
    assert (report["targets"]["emotions"]["map"], report["targets"]["emotions"]["floor"]["map"]) == (1, 0.5)
    assert "a box for each" in cli("evaluate", "--data=fer", "--model=mbn", status=2).err


def test_only_the_named_branches_are_trained(cli, people_records, tmp_path):
    flags = [
        "--flagfile=mbn_notebooks",
        f"--data={people_records.path}",
        *TINY,
        f"--face={SMALL}",
        "--train_branches=body,face",
    ]
    for name, rate in (("still", 0), ("moved", 0.01)):
        cli("train", *flags, f"--run={tmp_path / name}", f"--learning_rate={rate}", "--epochs=2")
    still, moved = (stored.ModelFolder.open(tmp_path / name).checksums for name in ("still", "moved"))
    assert [still[f"{view}.safetensors"] != moved[f"{view}.safetensors"] for view in manifest.PERSON_VIEWS] == [
        False,
        True,
        True,
    ]


def test_default_flags_train_the_adapted_head_and_the_probe_takes_whole_pictures(cli, people_records, tmp_path):
    cli("train", f"--data={people_records.path}", f"--run={tmp_path / 'run'}", "--samples=1")
    happy, sad = read(tmp_path / "run")
    assert happy.valence > sad.valence + 1 and happy.scores["Happiness"] > sad.scores["Happiness"]
    assert not {"gender", "age"} & set(json.loads((tmp_path / "run/training.json").read_text())["loss_weights"])

    cli(
        "train",
        "--flagfile=probe_emotic",
        "--probe=picture",
        f"--data={people_records.path}",
        f"--run={tmp_path / 'probe'}",
    )
    found = emotion_tf.load(tmp_path / "probe").predict(pictures.TEMPLE)
    assert len(found.scores) == 26 and found.people is None and np.isfinite(list(found.scores.values())).all()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--context=", "--body=", "--face="], "needs a branch"),
        (["--body=absent"], "neither a backbone"),
        (["--targets=emotions,age"], "cannot join"),
        (["--face=", "--train_branches=face"], "leaves out"),
        (["--hidden_layer"], "takes no --hidden_layer"),
        (["--fine_tune", "--fusion=adapted"], "on frozen branches, from people, which takes no --fine_tune"),
    ],
)
def test_a_recipe_that_makes_no_sense_is_refused(cli, people_records, tmp_path, flags, cause):
    assert cause in cli("train", f"--data={people_records.path}", f"--run={tmp_path / 'run'}", *flags, status=2).err


def test_one_backbone_at_two_sizes_predicts_and_exports(cli, people_records, tmp_path):
    flags = ["--backbone=resnet18", "--image_size=64", "--body_size=32", "--face=", "--epochs=20"]
    cli("train", f"--data={people_records.path}", f"--run={tmp_path / 'run'}", *flags)
    happy, sad = read(tmp_path / "run")
    assert happy.scores["Happiness"] > sad.scores["Happiness"]
    cli("export", f"--model={tmp_path / 'run'}", f"--output={tmp_path / 'served'}")


def test_peoples_own_classes_and_numbers_go_from_a_table_to_a_served_model(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = ["path,x1,y1,x2,y2,team,effort"]
    for index in range(10):
        colours = ["green", "blue"][:: (-1) ** index]
        emotic.picture(colours, index).save(f"{index}.png")
        for colour, box in zip(colours, emotic.BOXES, strict=True):
            lines.append(
                f"{index}.png,{','.join(map(str, box))},{'home' if colour == 'green' else 'away'},{len(colour)}.5"
            )
    (tmp_path / "boxes.csv").write_text("\n".join(lines))
    cli("train", "--data=boxes.csv", "--run=run")
    green, blue = read("run")
    assert (green.emotion, blue.emotion, green.emotions) == ("home", "away", None)
    assert green.numbers["effort"] > blue.numbers["effort"] and green.expression_scores
    assert "team: top1 1.000" in cli("evaluate", "--data=boxes.csv", "--model=run", "--split=all").out
    assert {"emotion", "numbers.effort", "expression"} < signatures.outputs(emotion_tf.load("run").manifest).keys()
