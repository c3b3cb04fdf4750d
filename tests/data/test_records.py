import os
import shutil

import numpy as np
import pytest
import tensorflow_datasets as tfds
from PIL import Image

from emotion_tf.data import records, rows
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind, Target
from emotion_tf.media import images
from emotion_tf.tfrecords import builders
from emotion_tf.tfrecords.layouts import SourceOptions
from tests import pictures

OPTIONS = SourceOptions()


@pytest.fixture
def source(tmp_path):
    pictures.write(tmp_path / "source", [f"{name}/{index}.jpg" for name in ("awe", "fear") for index in range(10)])
    return tmp_path / "source"


def stored(made):
    return {os.fsdecode(r["path"]): r for split in made.sizes for r in made.stream(split).as_numpy_iterator()}


def test_records_give_the_pixels_that_prediction_sees(source, tmp_path):
    photo, exif = Image.open(pictures.TEMPLE).resize((1500, 1000)), Image.Exif()
    exif[0x0112] = 8
    photo.save(source / "awe/large.jpg")
    photo.save(source / "awe/turned.jpg", exif=exif)
    photo.convert("CMYK").save(source / "awe/print.tif")
    photo.convert("L").save(source / os.fsdecode(b"awe/caf\xe9.webp"))
    found = stored(records.prepare("folders", source, tmp_path / "out", OPTIONS))
    assert len(found) == 24
    for path, record in found.items():
        assert images.decode(record["image"]).image.tobytes() == images.decode(source / path).image.tobytes()
        assert record["labels"]["emotion"] == [path.startswith("fear")]


def test_skips_and_identical_files_are_counted(source, tmp_path):
    (source / "awe/empty.jpg").touch()
    (source / "awe/notes.txt").touch()
    (source / "awe/cut.jpg").write_bytes(pictures.encoded(Image.open(pictures.TEMPLE), "JPEG")[:9000])
    shutil.copy(source / "awe/0.jpg", source / "fear/twin.jpg")
    made = records.prepare("folders", source, tmp_path / "out", OPTIONS)
    assert made.skipped == {"other file": 1, "empty": 1, "cut short": 1}
    assert made.identical == {"files": 2, "with_other_labels": 2, "across_splits": 0}
    assert records.Records.open(tmp_path / "out") == made


def test_large_sets_are_sharded(source, tmp_path, monkeypatch):
    monkeypatch.setattr(builders, "_SHARD_EXAMPLES", 4)
    made = records.prepare("folders", source, tmp_path / "out", OPTIONS)
    assert len(list(made.path.rglob("*train.tfrecord-*"))) > 2
    assert len(stored(made)) == 20


def test_a_corrected_label_or_picture_is_never_served_stale(source):
    first = records.open_or_prepare(source, OPTIONS)
    assert records.open_or_prepare(source, OPTIONS) == first
    (source / "awe/0.jpg").rename(source / "fear/moved.jpg")
    assert stored(records.open_or_prepare(source, OPTIONS))["fear/moved.jpg"]["labels"]["emotion"] == [1]
    shutil.copy2(source / "awe/2.jpg", source / "awe/1.jpg")
    assert stored(records.open_or_prepare(source, OPTIONS))["awe/1.jpg"]["image"] == (source / "awe/2.jpg").read_bytes()
    assert not first.path.exists()


def test_nothing_is_overwritten_unasked(source, tmp_path):
    out = tmp_path / "out"
    first = records.prepare("folders", source, out, OPTIONS)
    assert records.prepare("folders", source, out, OPTIONS) == first
    (source / "awe/0.jpg").unlink()
    with pytest.raises(EmotionError, match="--overwrite"):
        records.prepare("folders", source, out, OPTIONS)
    assert sum(records.prepare("folders", source, out, OPTIONS, overwrite=True).sizes.values()) == 19
    with pytest.raises(EmotionError, match="something other than records"):
        records.prepare("folders", source, source, OPTIONS, overwrite=True)


@pytest.mark.parametrize("damage", [os.remove, lambda shard: shard.write_bytes(shard.read_bytes()[:-99])])
def test_a_damaged_shard_is_explained(source, tmp_path, damage):
    made = records.prepare("folders", source, tmp_path / "out", OPTIONS)
    damage(min(made.path.rglob("*train.tfrecord-*")))
    with pytest.raises(EmotionError, match="damaged or incomplete"):
        rows.Rows.of(made, "train")


def test_tfds_load_reads_a_source_directly(source, tmp_path):
    train = tfds.load("class_folders", split="train", data_dir=tmp_path / "tfds", builder_kwargs={"source": source})
    assert next(iter(train))["image"].shape == (16, 24, 3)


def test_labels_move_between_class_orders_by_name():
    ours = Target("t", Kind.CLASS, ("Awe", "calm", "fear"))
    moved = rows.translate(np.float32([[0], [1], [np.nan]]), Target("t", Kind.CLASS, ("fear", "awe")), ours)
    np.testing.assert_array_equal(moved, [[2], [0], [np.nan]])
    ticks = rows.translate(
        np.float32([[1]]), Target("t", Kind.MULTILABEL, ("b",)), Target("t", Kind.MULTILABEL, ("a", "b"))
    )
    np.testing.assert_array_equal(ticks, [[np.nan, 1]])
    with pytest.raises(EmotionError, match="lacks: joy"):
        rows.translate(np.float32([[0]]), Target("t", Kind.CLASS, ("joy",)), ours)
