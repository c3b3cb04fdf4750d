"""The shipped adapters, under the shipped `picture` head."""

import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import emotion_tf
from emotion_tf.backbones import adapters
from emotion_tf.drawing.explainer import Explainer
from emotion_tf.engines import words
from emotion_tf.inference.analysis import Job
from emotion_tf.inference.predictor import Predictor
from emotion_tf.models import fast, stored
from emotion_tf.serving import export
from tests import pictures

PHOTOS = [pictures.TEMPLE, pictures.FLOWER, pictures.PORTRAIT]


@pytest.fixture(scope="module")
def quick():
    return Predictor(fast.on_fast_trunk(stored.ModelFolder.open("picture")), "int8")


def test_the_adapters_are_small_and_are_those_that_their_record_describes():
    record = json.loads(adapters.SHIPPED.with_name(stored.TRAINING_RECORD).read_bytes())
    assert record["checksums"] == {adapters.FILE_NAME: adapters.checksum(adapters.SHIPPED)}
    assert adapters.SHIPPED.stat().st_size < 5e6


def test_it_gives_nearly_the_default_trunks_embeddings(quick):
    cosines = np.vecdot(words.unit(quick.embed(PHOTOS)), words.unit(emotion_tf.load(engine="int8").embed(PHOTOS)))
    assert cosines.mean() > 0.93 and cosines.max() < 0.999, cosines


def test_words_and_heat_maps_work_on_it(quick):
    names = ["temple", "flower", "officer"]
    assert [each.emotion for each in quick.predict(PHOTOS, names)] == names
    explain, flower = Explainer(quick, names), Image.open(pictures.FLOWER).crop((110, 60, 540, 360)).resize((112, 112))
    for quarter, corner in ((1, (112, 0)), (2, (0, 112))):
        (scene := Image.new("RGB", (224, 224), "grey")).paste(flower, corner)
        (analysis,) = quick.analyse([Job(scene)], names)
        grid = explain(analysis)[0].grid
        assert grid.reshape(2, 5, 2, 5).sum(axis=(1, 3)).argmax() == quarter


@pytest.mark.slow
def test_its_saved_model_answers_as_it_does(quick, tmp_path):
    loaded = tf.saved_model.load(export.export(quick.model, tmp_path))
    found = loaded.signatures["serving_default"](image_bytes=tf.constant([Path(pictures.TEMPLE).read_bytes()]))
    expected = quick.predict(pictures.TEMPLE).scores
    names = [name.decode() for name in found["classes"].numpy()[0]]
    np.testing.assert_allclose(found["scores"][0], [expected[name] for name in names], atol=0.08)
