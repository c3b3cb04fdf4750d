import io

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from emotion_tf.data import augmentation, records, rows
from emotion_tf.tfrecords import builders
from emotion_tf.tfrecords.layouts import SourceOptions
from tests import pictures


@given(st.integers(1, 5000), st.integers(1, 5000), st.integers(0, 10**6))
def test_a_crop_lies_inside_the_picture_with_the_stated_area_and_shape(height, width, seed):
    draws = np.random.default_rng(seed).random(23, "f4")
    top, left, rows_, columns = augmentation.crop_box(height, width, 0.3, draws).numpy().tolist()
    assert 0 <= top < top + rows_ <= height and 0 <= left < left + columns <= width
    if (rows_, columns) != (height, width) and min(rows_, columns) > 50:
        assert rows_ * columns > 0.29 * height * width and 0.73 < columns / rows_ < 1.37


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("size", [(300, 200), (1900, 1300)])
def test_pixels_match_pillows_crop_of_the_same_box(kind, size):
    photo = Image.open(pictures.FLOWER).resize(size)
    file, flips = pictures.encoded(photo, kind, compress_level=1), set()
    photo = Image.open(io.BytesIO(file))
    for seed in ([0, index] for index in range(6)):
        draws = tf.random.stateless_uniform([23], seed)
        top, left, height, width = augmentation.crop_box(size[1], size[0], 0.08, draws).numpy().tolist()
        # A JPEG that is decoded at a reduced scale has its box rounded to that scale's pixels.
        grid = max(r for r in (1, 2, 4, 8) if r == 1 or (kind == "JPEG" and min(height, width) >= 112 * r))
        top, left, height, width = (value // grid * grid for value in (top, left, height, width))
        expected = np.asarray(photo.crop((left, top, left + width, top + height)).resize((112, 112), 2), float)
        flips.add(flipped := bool(draws[-1] < 0.5))
        found = augmentation.augment(file, seed, 112, 0.08).numpy()
        assert np.abs(found - (expected[:, ::-1] if flipped else expected)).mean() < (4 if kind == "JPEG" else 0.5)
    assert flips == {False, True}


def test_an_epoch_has_each_kept_picture_once_with_its_own_label(tmp_path, monkeypatch):
    monkeypatch.setattr(builders, "_SHARD_EXAMPLES", 5)
    (tmp_path / "train/grey").mkdir(parents=True)
    for shade in range(0, 230, 10):
        Image.new("RGB", (20, 20), (shade,) * 3).save(tmp_path / f"train/grey/{shade}.png")
    made = records.open_or_prepare(tmp_path, SourceOptions())
    shades = np.float32([int(r["path"].split(b"/")[-1][:-4]) for r in made.stream("train").as_numpy_iterator()])
    part = rows.Rows.of(made, "train").where(shades >= 30)
    batches = augmentation.batches([part], {"shade": shades[part.kept]}, 8, 0.5, 20, seed=0)
    epochs = [(inputs["pixels"][:, 0, 0, 0], labels["shade"]) for inputs, labels in batches.take(2).as_numpy_iterator()]
    for seen, labels in epochs:
        assert seen.tolist() == labels.tolist() and sorted(seen) == list(range(30, 230, 10))
    assert epochs[0][0].tolist() != epochs[1][0].tolist()
