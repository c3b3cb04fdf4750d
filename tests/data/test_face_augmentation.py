import io

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image, ImageDraw

from emotion_tf.data import face_augmentation


@pytest.mark.parametrize(("size", "kind"), [((48, 48), "JPEG"), ((300, 400), "PNG")])
def test_a_face_stays_upright_and_whole_but_is_mirrored_greyed_and_darkened(size, kind):
    image, encoded = Image.new("RGB", (100, 100)), io.BytesIO()
    ImageDraw.Draw(image).circle((30, 30), 12, (250, 200, 150))
    image.resize(size).save(encoded, kind)
    augment = tf.function(lambda seed: face_augmentation.augment(encoded.getvalue(), seed, 64))
    crops = np.array([augment(tf.constant([0, seed])) for seed in range(80)])
    np.testing.assert_array_equal(augment(tf.constant([0, 5])), crops[5])

    bright = crops[..., 0] > 0.6 * crops[..., 0].max(axis=(1, 2), keepdims=True)
    rows, columns = np.array([np.argwhere(each).mean(axis=0) for each in bright]).T / 64
    assert np.median(rows) == pytest.approx(0.3, abs=0.04)
    assert np.median(np.abs(columns - 0.5)) == pytest.approx(0.2, abs=0.04) and 0.3 < (columns > 0.5).mean() < 0.7
    assert 0.03 < (np.ptp(crops, axis=3).max(axis=(1, 2)) <= 1).mean() < 0.3
    assert crops.max(axis=(1, 2, 3)).min() < 170
