"""A4Net's experiments, at a tiny size."""

import json

import numpy as np
import pytest
from PIL import Image

import emotion_tf
from emotion_tf.api import flagfiles
from emotion_tf.backbones import plugins
from emotion_tf.models import stored
from tests import emoset

OWN = "tests.backbones.own_backbones"
SMALL = [f"--backbone={OWN}:small", "--image_size=32", "--fine_tune"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return emoset.write(tmp_path_factory.mktemp("emoset"))


def tensors(run, name="trunk.safetensors"):
    return stored.ModelFolder.open(run).tensors(name)


@pytest.mark.slow
def test_the_papers_recipe_then_its_report_a_probe_and_heat_maps(cli, data, tmp_path):
    run, tiny = tmp_path / "a4net", ["--backbone=convnextv2_atto", "--nopretrained", "--image_size=32"]
    cli("train", "--flagfile=flags/a4net_emoset.flags", f"--data={data}", f"--run={run}", *tiny, "--learning_rate=2e-3")
    record = json.loads((run / "training.json").read_text())
    assert record["labelled_by_emotion_tf"] == [] and len(record["losses_by_epoch"]["scene"]) == 20
    assert 1 not in [*record["fusion_weights"].values(), record["loss_weights"]["scene"]]
    assert {"scene_stage_block0/0", "facial_expression_stage_block1/9"} < set(tensors(run))

    cli("evaluate", f"--data={data}", f"--model={run}", f"--output={tmp_path / 'r.json'}")
    figures = json.loads((tmp_path / "r.json").read_text())["targets"]
    assert (figures["emotion"]["top1"], figures["scene"]["examples"], figures["brightness"]["examples"]) == (1, 4, 2)
    assert figures["brightness"]["mse"] >= 0 and "top1" in figures["facial_expression"]

    rows = [f"{path},{'cold;blue' if 'awe' in path.name else 'hot'}" for path in sorted(data.glob("image/*/*"))]
    (tmp_path / "tags.csv").write_text("\n".join(["path,tags", *rows, rows[0].split(",")[0] + ",cold"]))
    cli(
        "train",
        "--flagfile=probe_se30k8",
        f"--probe={run}",
        f"--data={tmp_path / 'tags.csv'}",
        f"--run={tmp_path / 'probe'}",
    )
    picture = data / "image/anger/anger_test0.jpg"
    base, probed = (emotion_tf.load(model).predict(picture) for model in (run, tmp_path / "probe"))
    assert (probed.emotions, probed.attributes) == (["hot"], base.attributes)
    assert (run / "trunk.safetensors").read_bytes() == (tmp_path / "probe" / "trunk.safetensors").read_bytes()

    cli("predict", picture, f"--model={tmp_path / 'probe'}", "--explain", f"--draw={tmp_path / 'drawn'}")
    panels = 2 + sum(probed.attributes[name] is not None for name in ("scene", "facial_expression"))
    assert Image.open(tmp_path / "drawn/anger_test0.jpg.jpg").width // 448 == panels
    assert "text tower" in cli("predict", picture, f"--model={run}", "--labels=a,b", status=2).err


def test_accumulated_parts_make_the_same_update_as_the_whole_batch(cli, data, tmp_path):
    flags = [f"--data={data}", *SMALL, "--branches=brightness", "--batch_size=8", "--epochs=3", "--learning_rate=0.01"]
    for name, extra in (("whole", []), ("parts", ["--accumulate=4"]), ("smaller", ["--batch_size=2"])):
        cli("train", *flags, f"--run={tmp_path / name}", *extra)
    whole, parts, smaller = (tensors(tmp_path / name)["backbone/0"] for name in ("whole", "parts", "smaller"))
    assert np.abs(whole - parts).max() < 1e-4 < 1e-2 < np.abs(whole - smaller).max()


def test_mixed_precision_learns_and_saves_float32(cli, data, tmp_path):
    flags = ["--precision=mixed_float16", "--accumulate=2", "--batch_size=8", "--epochs=15", "--learning_rate=0.01"]
    cli("train", f"--data={data}", *SMALL, *flags, f"--run={tmp_path}")
    found = emotion_tf.load(tmp_path).predict(data / "image/awe/awe_test0.jpg")
    assert found.emotion == "awe" and found.scores["awe"] > 0.5
    assert "float16" not in (tmp_path / "trunk.json").read_text()


def test_a_plugins_run_loads_without_importing_the_plugin(cli, data, tmp_path, monkeypatch):
    cli("train", f"--data={data}", *SMALL[:2], "--branches=", f"--run={tmp_path}")
    monkeypatch.setattr(plugins, "build", lambda *_: pytest.fail("the plugin was imported"))
    assert emotion_tf.load(tmp_path).predict(data / "image/anger/anger_test0.jpg").emotion == "anger"


@pytest.mark.parametrize(
    "flags",
    [
        [f"--backbone={OWN}:with_custom_layer", "--image_size=32"],
        [f"--backbone={OWN}:from_keras_cv", "--image_size=32", "--branches=scene,colorfulness"],
        ["--backbone=resnet18", "--image_size=32", "--loss_weights=1,1,0.5,0.5", "--branches=scene"],
    ],
    ids=["custom layer", "KerasCV", "KerasHub"],
)
def test_a_baseline_reloads_to_the_figures_that_training_saw(cli, data, tmp_path, flags):
    cli(
        "train",
        "--flagfile=baseline_emoset",
        f"--data={data}",
        *flags,
        "--epochs=2",
        "--learning_rate=1e-3",
        f"--run={tmp_path}",
    )
    seen = json.loads((tmp_path / "training.json").read_text())["calibration_pictures"]["emotion"]
    assert seen in cli("evaluate", f"--data={data}", f"--model={tmp_path}", "--split=val").out


def test_a_probe_of_a_shipped_model_keeps_its_terms(cli, class_folders, tmp_path):
    cli("train", "--probe=picture", f"--data={class_folders}", f"--run={tmp_path}")
    assert "research use" in emotion_tf.load(tmp_path).manifest.terms


@pytest.mark.parametrize("flagfile", sorted(flagfiles.INSTALLED.glob("*.flags")), ids=lambda path: path.stem)
def test_every_flagfile_parses(cli, flagfile, tmp_path):
    probe = ["--probe=picture"] if flagfile.stem.startswith("probe") else []
    assert (
        "absent does not exist"
        in cli("train", f"--flagfile={flagfile.stem}", *probe, "--data=absent", f"--run={tmp_path}", status=2).err
    )
