import numpy as np
import pytest
from PIL import Image

import emotion_tf
from emotion_tf.labels import Kind, Target
from emotion_tf.models import saved
from emotion_tf.models.stored import ModelFolder
from emotion_tf.training.tasks import face


def test_a_set_that_lacks_a_class_counts_against_it_and_a_missing_label_stays_missing():
    target = Target("emotion", Kind.CLASS, ("happy", "sad", "surprise", "unclear"))
    found = face.smoothed(target, np.array([[0.5, 0.5, 0, np.nan], [np.nan] * 4], "f4"))
    np.testing.assert_allclose(found, [[0.475, 0.475, 0.025, 0.025], [np.nan] * 4], atol=1e-6)


@pytest.mark.slow
def test_a_run_learns_and_takes_the_fast_path(cli, tmp_path):
    rng, run = np.random.default_rng(0), tmp_path / "run"
    for name, rows in (("happy", slice(16)), ("sad", slice(16, 32)), ("unclear", slice(0))):
        (folder := tmp_path / "faces" / name).mkdir(parents=True)
        for index in range(8):
            pixels = rng.integers(0, 40, (32, 32, 3), np.uint8)
            pixels[rows] += 180
            Image.fromarray(pixels).save(folder / f"{index}.png")
    tiny = ["--nopretrained", "--image_size=32", "--epochs=15", "--batch_size=8", "--samples=1"]
    cli("train", "--task=face", f"--data={tmp_path / 'faces'}", f"--run={run}", *tiny)

    model = ModelFolder.open(run)
    assert model.manifest.picture.framing.portrait and saved.trunk(model).has_fast_path
    assert (run / "trunk.safetensors").stat().st_size < 23e6
    for engine in ("int8", "keras"):
        found = emotion_tf.load(run, engine=engine).predict([tmp_path / f"faces/{x}/0.png" for x in ("happy", "sad")])
        assert [(each.emotion, sorted(each.scores)) for each in found] == [
            (x, ["happy", "sad"]) for x in ("happy", "sad")
        ]
