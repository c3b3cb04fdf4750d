import io

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from emotion_tf.data import augmentation, features, feeding, rows
from emotion_tf.framing import Framing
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
        found = augmentation.augment(file, seed, Framing(112), 0.08).numpy()
        assert np.abs(found - (expected[:, ::-1] if flipped else expected)).mean() < (4 if kind == "JPEG" else 0.5)
    assert flips == {False, True}


@pytest.mark.parametrize("face", [Framing(48, face=True), Framing(48, portrait=True)])
def test_people_stream_as_the_crops_that_prediction_cuts(people_records, face):
    part = rows.Rows.of(people_records, "train")
    views = {"context": Framing(32), "body": Framing(24), "face": face}
    numbers, spare = np.arange(len(part)), bytes([7]) * 48**2
    feed = feeding.Feed(len(part))
    ((inputs, labels),) = augmentation.person_batches([part], {}, {"row": numbers}, views, [spare], 0, feed).take(1)
    assert sorted(labels["row"].numpy()) == numbers.tolist() and 0 < part.faces.sum() < len(part)
    for view, framing in views.items():
        crops = [crop for crop in features.crops_of([part], view, framing.portrait) for _ in range(crop.rows)]
        for found, row in zip(inputs[view].numpy(), labels["row"].numpy(), strict=True):
            expected = (
                framing.pixels(crops[row].image()).astype(float) if crops[row].image else np.full((48, 48, 3), 7.0)
            )
            assert min(np.abs(found - expected).mean(), np.abs(found[:, ::-1] - expected).mean()) < 6
