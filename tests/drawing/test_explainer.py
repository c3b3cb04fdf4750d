import os

import numpy as np
import pytest
from PIL import Image

import emotion_tf
from emotion_tf.drawing import gallery
from emotion_tf.drawing.explainer import Explainer
from emotion_tf.inference.analysis import Job
from tests import pictures

CORNERS = [(0, 0), (0, 1), (1, 0), (1, 1)]


def hottest_corner(grid):
    half = len(grid) // 2
    return max(CORNERS, key=lambda corner: grid[corner[0] * half :, corner[1] * half :][:half, :half].sum())


def marked(colour, corner, seed):
    pixels = np.random.default_rng(seed).integers(100, 150, (64, 64, 3), np.uint8)
    pixels[corner[0] * 32 + 8 :, corner[1] * 32 + 8 :][:16, :16] = colour
    return Image.fromarray(pixels)


def test_on_a_convolutional_network_heat_lands_on_the_mark_that_decides_the_class(cli, tmp_path):
    colours = {"red": (255, 0, 0), "blue": (0, 0, 255)}
    for name, colour in colours.items():
        (tmp_path / "data" / name).mkdir(parents=True)
        for seed in range(16):
            marked(colour, CORNERS[seed % 4], seed).save(tmp_path / f"data/{name}/{seed}.png")
    flags = [
        "--image_size=64",
        "--fine_tune",
        "--branches=",
        "--min_crop_area=0.9",
        "--epochs=40",
        "--learning_rate=0.01",
    ]
    cli(
        "train",
        f"--data={tmp_path}/data",
        f"--run={tmp_path}/run",
        "--backbone=tests.backbones.own_backbones:small",
        *flags,
    )
    predictor = emotion_tf.load(tmp_path / "run")
    explain = Explainer(predictor)
    for name, colour in colours.items():
        for corner in CORNERS:
            image = marked(colour, corner, 99)
            (heat,) = explain(next(predictor.analyse([Job(image)])))
            assert (heat.caption, hottest_corner(heat.grid)) == (f"emotion: {name}", corner)


@pytest.mark.parametrize("corner", [(0, 1), (1, 0)])
def test_on_the_transformer_heat_lands_on_the_named_thing(corner):
    collage = Image.open(pictures.TEMPLE).resize((448, 448))
    collage.paste(
        Image.open(pictures.FLOWER).crop((150, 70, 470, 390)).resize((224, 224)), (corner[1] * 224, corner[0] * 224)
    )
    predictor, words = emotion_tf.load(), ["an orange dahlia flower", "a truck"]
    heats = Explainer(predictor, words)(next(predictor.analyse([Job(collage)], words)))
    assert heats[0].caption == "words: an orange dahlia flower"
    assert hottest_corner(heats[0].grid) == corner


def test_an_attribute_without_an_answer_has_no_heat_map():
    predictor = emotion_tf.load()
    heats = Explainer(predictor)(next(predictor.analyse([Job(pictures.TEMPLE)])))
    assert [heat.caption.split(":")[0] for heat in heats] == ["emotion", "scene"]


def test_drawings_mirror_the_folders_and_replace_nothing_unasked(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pictures.write(tmp_path, ["in/a/x.jpg", "in/b/x.jpg", "in/b/x.png"])
    cli("predict", "in", "--draw=out")
    drawn = sorted(os.path.relpath(path, "out") for path in (tmp_path / "out").rglob("*.*"))
    assert drawn == ["a/x.jpg.jpg", "b/x.jpg.jpg", "b/x.png.jpg"]
    assert "--overwrite" in cli("predict", "in", "--draw=out", status=2).err
    outside = gallery.destinations(tmp_path / "new", ["../p/x.jpg", "in"], ["../p/x.jpg", "in/a/x.jpg"], False)
    assert all(tmp_path / "new" in path.parents and ".." not in path.parts for path in outside.values())


def test_the_fast_paths_heat_map_is_the_whole_float_networks():
    grids = []
    for predictor in (emotion_tf.load(), emotion_tf.load(engine="keras")):
        grids.append(Explainer(predictor)(next(predictor.analyse([Job(pictures.TEMPLE)])))[0].grid.ravel())
    assert np.corrcoef(*grids)[0, 1] > 0.9
