import os
import shutil

import numpy as np
import pytest
import safetensors.numpy
from tensorboard.backend.event_processing import plugin_event_accumulator
from tensorboard.util import tensor_util

from emotion_tf.media import images
from emotion_tf.system import atomic
from emotion_tf.training import checkpoints
from tests import emoset

SMALL = ["--backbone=tests.backbones.own_backbones:with_batch_norm", "--image_size=32", "--fine_tune"]
RECIPE = [*SMALL, "--branches=brightness,scene", "--epochs=3", "--batch_size=4", "--learning_rate=0.01"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return emoset.write(tmp_path_factory.mktemp("emoset"))


def outcome(run):
    return [(run / name).read_bytes() for name in ("trunk.safetensors", "head.safetensors", "training.json")]


def stop_at(monkeypatch, step, error):
    save = checkpoints.Checkpoints.save

    def failing(self, values, progress):
        with monkeypatch.context() as patch:
            if progress.step == step:
                patch.setattr(os, "fsync", lambda _: (_ for _ in ()).throw(error))
            save(self, values, progress)

    monkeypatch.setattr(checkpoints.Checkpoints, "save", failing)


def test_a_full_disk_keeps_the_checkpoint_and_the_resumed_run_ends_as_an_unbroken_one(cli, data, tmp_path, monkeypatch):
    command = ["train", f"--data={data}", *RECIPE, "--checkpoint_seconds=0", f"--run={tmp_path / 'run'}"]
    cli(*command, f"--run={tmp_path / 'whole'}")
    with monkeypatch.context() as patch:
        stop_at(patch, 6, OSError(28, "No space left on device"))
        assert "No space left on device. The last checkpoint" in cli(*command, status=2).err
    assert "finished run" in cli("predict", data, f"--model={tmp_path / 'run'}", status=2).err

    assert "differs in --learning_rate" in cli(*command, "--learning_rate=0.02", status=2).err
    shutil.copytree(data, tmp_path / "other")
    shutil.copy(tmp_path / "other/image/awe/awe_test0.jpg", tmp_path / "other/image/awe/awe_train0.jpg")
    assert "differs in its data" in cli("train", f"--data={tmp_path / 'other'}", *command[2:], status=2).err
    with atomic.locked(tmp_path / "run/unfinished"):
        assert "another process" in cli(*command, status=2).err

    assert "Resuming from step 5" in cli(*command).err
    assert outcome(tmp_path / "run") == outcome(tmp_path / "whole")
    assert sorted(os.listdir(tmp_path / "run")) == sorted(os.listdir(tmp_path / "whole"))


def test_a_head_is_not_resumed_on_other_features(cli, class_folders, tmp_path, monkeypatch):
    command = ["train", f"--data={class_folders}", f"--run={tmp_path}", "--epochs=3", "--checkpoint_seconds=0"]
    stop_at(monkeypatch, 2, OSError(28, "No space left on device"))
    cli(*command, status=2)
    monkeypatch.setattr(images, "PIXELS_VERSION", "another")
    assert "how its frozen features are computed" in cli(*command, status=2).err


def test_a_loss_that_is_not_finite_stops_the_run_and_is_never_saved(cli, data, tmp_path):
    flags = [f"--data={data}", *RECIPE, "--checkpoint_seconds=0", f"--run={tmp_path}", "--optimizer=sgd"]
    assert "NaN or infinite" in cli("train", *flags, "--learning_rate=1e15", status=2).err
    stored = safetensors.numpy.load_file(tmp_path / "unfinished/checkpoint.safetensors")
    assert all(np.isfinite(value).all() for value in stored.values())
    assert not (tmp_path / "manifest.json").exists()
    cli("train", *flags, "--overwrite", "--epochs=1")


def test_the_run_shows_in_tensorboard_and_its_flags_repeat_it(cli, data, tmp_path):
    cli("train", f"--data={data}", *RECIPE, f"--run={tmp_path / 'run'}", "--samples=1", "--profile")
    events = plugin_event_accumulator.EventAccumulator(str(tmp_path / "run/logs"), {"tensors": 0}).Reload()
    tags = {plugin: set(events.PluginTagToContent(plugin)) for plugin in ("scalars", "images", "pr_curves", "hparams")}
    assert tags["scalars"] > {
        *("loss/emotion", "loss/scene", "val/emotion/top1", "learning_rate", "fusion_weight/scene"),
        *("loss_weight/brightness", "speed/examples_a_second", "speed/share_waiting_for_input"),
    }
    assert tags["images"] == {"confusion/emotion", "samples/1"} and "emotion/awe/pr_curves" in tags["pr_curves"]
    assert b"learning_rate" in b"".join(events.PluginTagToContent("hparams").values())
    rates = [tensor_util.make_ndarray(event.tensor_proto) for event in events.Tensors("learning_rate")]
    assert 0.01 > rates[0] > 0.009 and rates[-1] == 0 and list((tmp_path / "run/logs").rglob("*.xplane.pb"))

    assert "tensorflow 2." in (tmp_path / "run/flags.txt").read_text()
    cli(
        "train", f"--flagfile={tmp_path / 'run/flags.txt'}", f"--run={tmp_path / 'again'}", "--samples=0", "--noprofile"
    )
    assert outcome(tmp_path / "again") == outcome(tmp_path / "run")


def test_overwrite_starts_an_unfinished_run_afresh(cli, data, tmp_path, monkeypatch):
    command = ["train", f"--data={data}", *RECIPE, "--checkpoint_seconds=0", f"--run={tmp_path}", "--samples=0"]
    stop_at(monkeypatch, 3, OSError(28, "No space left on device"))
    cli(*command, status=2)
    assert "Resuming" in cli(*command, status=2).err
    assert "Resuming" not in cli(*command, "--overwrite", status=2).err


def test_only_what_a_run_wrote_is_ever_deleted_or_replaced(cli, data, tmp_path):
    command = ["train", f"--data={data}", *RECIPE, "--epochs=1", f"--run={tmp_path}", "--samples=0"]

    def put(name):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("precious")
        return tmp_path / name

    kept = [put("unfinished/essay.txt"), put("logs/diary.txt")]
    assert "not an empty folder" in cli(*command, status=2).err
    for name in ("flags.txt", "manifest.json", "face.json", "logs/events.out.tfevents.1"):
        put(name)
        assert f"{name} is not a run's file" in cli(*command, "--overwrite", status=2).err
        (tmp_path / name).unlink()
    cli(*command, "--overwrite")
    kept.append(put("face.json"))
    cli(*command, "--overwrite")
    assert [path.read_text() for path in kept] == ["precious"] * 3
