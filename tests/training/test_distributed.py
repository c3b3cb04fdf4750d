"""Real processes, since a strategy must be chosen before TensorFlow first runs."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

from emotion_tf.models import stored
from tests import emoset, emotic

pytestmark = pytest.mark.slow

NET = "tests.backbones.own_backbones:with_batch_norm"
# SGD, since Adam blows the rounding noise in a gradient of zero up to a whole step.
SHARED = ["--image_size=32", "--optimizer=sgd", "--learning_rate=0.005", "--batch_size=4", "--samples=0"]
# Half precision, in which a head's large matrices are stored, alone rounds by up to a quarter of this.
TOLERANCE = 5e-4


@pytest.fixture(scope="module", params=["a4net", "mbn"])
def recipe(request, tmp_path_factory):
    """Both have batch norm, dropout and masked labels, and an odd number of rows in val."""
    root = tmp_path_factory.mktemp(request.param)
    if request.param == "a4net":
        emoset.write(root)
        (root / "val.json").write_text(json.dumps(json.loads((root / "val.json").read_text())[:3]))
        return [f"--data={root}", f"--backbone={NET}", "--fine_tune", "--branches=brightness,scene", *SHARED]
    emotic.write(root)
    (root / "train.csv").write_text((root / "train.csv").read_text().replace("[9, 7, 6]", "[nan, 7, 6]", 3))
    (root / "val.csv").write_text("".join((root / "val.csv").read_text().splitlines(True)[:4]))
    views = [f"--context={NET}", f"--body={NET}", "--face=", "--train_branches=body", "--class_weights=batch_count"]
    return [f"--data={root}", *views, *SHARED, "--learning_rate=3e-4"]


@contextlib.contextmanager
def started(flags, workers=1):
    with contextlib.ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(workers)]
    cluster, jobs = {"worker": [f"127.0.0.1:{port}" for port in ports]}, []
    for index in range(workers):
        config = {"TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})}
        environment = os.environ | {"HF_HUB_OFFLINE": "1"} | (config if workers > 1 else {})
        command = [sys.executable, "-m", "emotion_tf.bin.train", *flags]
        jobs.append(
            subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        )
    try:
        yield jobs
    finally:
        for job in jobs:
            job.kill()
            job.communicate()


def train(flags, workers=1):
    with started(flags, workers) as jobs:
        outputs = [job.communicate(timeout=240)[0] for job in jobs]
        assert [job.returncode for job in jobs] == [0] * workers, "\n".join(outputs)
    return outputs


def distance(first, second):
    models = [stored.ModelFolder.open(run) for run in (first, second)]
    files = [name for name in models[0].checksums if name.endswith(".safetensors") and name != stored.SEEN_PICTURES]
    pairs = [[model.tensors(name) for model in models] for name in files]
    return max(np.abs(ours[key] - theirs[key]).max() for ours, theirs in pairs for key in ours)


def test_two_devices_and_two_workers_give_one_devices_weights_and_figures(recipe, tmp_path):
    flags = [*recipe, "--epochs=3"]
    train([*flags, f"--run={tmp_path / 'one'}"])
    train([*flags, f"--run={tmp_path / 'mirrored'}", "--cpu_devices=2"])
    chief, other = train([*flags, f"--run={tmp_path / 'workers'}"], workers=2)
    assert "Saved the model" in chief and "Saved" not in other
    assert len(list((tmp_path / "workers/logs").iterdir())) == 1
    records = {run.name: json.loads((run / "training.json").read_text()) for run in tmp_path.iterdir()}
    for name in ("mirrored", "workers"):
        assert distance(tmp_path / "one", tmp_path / name) < TOLERANCE
        assert " on 3 p" in next(iter(records[name]["calibration_pictures"].values()))
        for target, losses in records["one"]["losses_by_epoch"].items():
            assert records[name]["losses_by_epoch"][target] == pytest.approx(losses, abs=TOLERANCE)
            assert losses[0] != losses[-1]


@pytest.mark.parametrize(("recipe", "workers"), [("a4net", 1), ("mbn", 2)], indirect=["recipe"])
def test_a_killed_process_or_a_lost_worker_resumes_to_the_same_weights(recipe, workers, tmp_path):
    flags = [*recipe, "--epochs=12", "--checkpoint_seconds=0"]
    train([*flags, f"--run={tmp_path / 'whole'}"], workers)
    with started([*flags, f"--run={tmp_path / 'run'}"], workers) as jobs:
        while not (tmp_path / "run/unfinished/checkpoint.safetensors").exists():
            assert jobs[0].poll() is None
            time.sleep(0.01)
        jobs[-1].kill()
        said = jobs[0].communicate(timeout=240)[0]
        assert jobs[0].returncode and "Traceback" not in said and (workers == 1 or "a worker was lost" in said)
    assert "Resuming from step" in train([*flags, f"--run={tmp_path / 'run'}"], workers)[0]
    assert distance(tmp_path / "whole", tmp_path / "run") == 0
