import contextlib
import gc
import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow_datasets as tfds
from PIL import Image

from emotion_tf.data import preparing, records, rows, scales
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind, Target
from emotion_tf.media import images
from emotion_tf.tfrecords import builders
from emotion_tf.tfrecords.layouts import SourceOptions
from tests import emotic, pictures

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
    found = stored(preparing.prepare("folders", source, tmp_path / "out", OPTIONS))
    assert len(found) == 24
    for path, record in found.items():
        assert images.decode(record["image"]).image.tobytes() == images.decode(source / path).image.tobytes()
        assert record["labels"]["emotion"] == [path.startswith("fear")]


def test_skips_and_identical_files_are_counted(source, tmp_path):
    (source / "awe/empty.jpg").touch()
    (source / "awe/notes.txt").touch()
    (source / "awe/cut.jpg").write_bytes(pictures.encoded(Image.open(pictures.TEMPLE), "JPEG")[:9000])
    shutil.copy(source / "awe/0.jpg", source / "fear/twin.jpg")
    made = preparing.prepare("folders", source, tmp_path / "out", OPTIONS)
    assert made.skipped == {"other file": 1, "empty": 1, "cut short": 1}
    assert made.identical == {"files": 2, "with_other_labels": 2, "across_splits": 0}
    assert records.Records.open(tmp_path / "out") == made


def test_large_sets_are_sharded(source, tmp_path, monkeypatch):
    monkeypatch.setattr(builders, "_SHARD_EXAMPLES", 4)
    made = preparing.prepare("folders", source, tmp_path / "out", OPTIONS)
    assert len(list(made.path.rglob("*train.tfrecord-*"))) > 2
    assert len(stored(made)) == 20


def test_a_corrected_label_or_picture_is_never_served_stale(source):
    first = preparing.open_or_prepare(source, OPTIONS)
    assert preparing.open_or_prepare(source, OPTIONS) == first
    (source / "awe/0.jpg").rename(source / "fear/moved.jpg")
    assert stored(preparing.open_or_prepare(source, OPTIONS))["fear/moved.jpg"]["labels"]["emotion"] == [1]
    shutil.copy2(source / "awe/2.jpg", source / "awe/1.jpg")
    assert (
        stored(preparing.open_or_prepare(source, OPTIONS))["awe/1.jpg"]["image"] == (source / "awe/2.jpg").read_bytes()
    )


def test_outdated_records_stay_while_they_are_in_use_and_no_longer(source):
    first = preparing.open_or_prepare(source, OPTIONS)
    (source / "awe/0.jpg").unlink()
    assert len(stored(preparing.open_or_prepare(source, OPTIONS))) == 19
    assert len(stored(first)) == 20
    path = first.path
    del first
    gc.collect()
    preparing.open_or_prepare(source, OPTIONS)
    assert not path.exists()


def test_a_source_carries_its_own_flags_and_votes_reach_the_records(source):
    (source / "a::b=c.csv").write_text("path,joy,fear,valence\nawe/0.jpg,1,3,7\nawe/1.jpg,0,0,4\n")
    data = f"{source}/a::b=c.csv::vote_columns=joy,fear::number_columns=valence::rating_scale=1,7"
    made = preparing.open_or_prepare(data, SourceOptions.of(rating_scale=(0, 100)))
    found = stored(made)
    assert (made.voted, made.weight, found["awe/0.jpg"]["labels"]) == (("emotion",), 1, {"emotion": 1, "valence": 10})
    np.testing.assert_array_equal(
        [found[f"awe/{i}.jpg"]["votes"]["emotion"] for i in (0, 1)], [[0.25, 0.75], [np.nan] * 2]
    )
    for given in (data, made.path):
        used = preparing.open_or_prepare(f"{given}::weight=0.5::class_groups=Joy:awe+calm,fear:", OPTIONS)
        assert (used.path, used.weight) == (made.path, 0.5)
        assert [used.targets[0].members(name) for name in ("joy", "fear")] == [("awe", "calm"), ()]
    for flag, cause in {
        "class_groups=sad:": "lacks sad",
        "wieght=2": "not a flag",
        "weight=nan": "above 0",
        "rating_scale=1,9": "prepared already",
    }.items():
        with pytest.raises(EmotionError, match=cause):
            preparing.open_or_prepare(f"{made.path}::{flag}", OPTIONS)


def test_a_table_with_boxes_labels_people(source):
    (source / "people.csv").write_text(
        "path,x1,y1,x2,y2,emotions\nawe/0.jpg,0,0,12,16,c;a;b\nawe/1.jpg,0,0,9,9,a\nawe/0.jpg,12,0,24,8,b\n"
    )
    made = preparing.open_or_prepare(source / "people.csv", SourceOptions.of(ranked_columns="emotions"))
    record = stored(made)["awe/0.jpg"]
    assert made.people and record["people"]["box"].tolist() == [[0, 0, 0.5, 1], [0.5, 0, 1, 0.5]]
    assert record["labels"]["emotions"].tolist() == [[1, 1, 1], [0, 1, 0]]
    assert record["votes"]["emotions"].tolist() == [[0.75, 0.5, 1], [0, 1, 0]]


def test_nothing_is_overwritten_unasked(source, tmp_path):
    out = tmp_path / "out"
    first = preparing.prepare("folders", source, out, OPTIONS)
    assert preparing.prepare("folders", source, out, OPTIONS) == first
    (source / "awe/0.jpg").unlink()
    with pytest.raises(EmotionError, match="--overwrite"):
        preparing.prepare("folders", source, out, OPTIONS)
    assert sum(preparing.prepare("folders", source, out, OPTIONS, overwrite=True).sizes.values()) == 19
    with pytest.raises(EmotionError, match="something other than records"):
        preparing.prepare("folders", source, source, OPTIONS, overwrite=True)


@pytest.mark.parametrize("damage", [os.remove, lambda shard: shard.write_bytes(shard.read_bytes()[:-99])])
def test_a_damaged_shard_is_explained(source, tmp_path, damage):
    made = preparing.prepare("folders", source, tmp_path / "out", OPTIONS)
    damage(min(made.path.rglob("*train.tfrecord-*")))
    with pytest.raises(EmotionError, match="damaged or incomplete"):
        rows.Rows.of(made, "train")


def test_tfds_load_reads_a_source_directly(source, tmp_path):
    train = tfds.load("class_folders", split="train", data_dir=tmp_path / "tfds", builder_kwargs={"source": source})
    assert next(iter(train))["image"].shape == (16, 24, 3)


def test_raters_count_once_and_the_summary_shows_classes_and_agreement(source):
    votes = {"awe/0.jpg,train": "aab", "awe/1.jpg,train": "aaa", "fear/0.jpg,val": "ccc"}
    lines = [f"{row},r{rater},{name}" for row, names in votes.items() for rater, name in enumerate(names)]
    (source / "labels.csv").write_text("\n".join(["path,split,rater,mood", *lines]))
    made = records.Records.open(preparing.open_or_prepare(source / "labels.csv", OPTIONS).path)
    assert (made.sizes, made.root) == ({"train": 2, "val": 1}, str(source))
    assert made.agreement["train"] == {"mood": {"raters": 3, "top1": pytest.approx(2 / 3)}}
    shown = [" ".join(line.split()) for line in made.describe().splitlines()]
    assert shown[1:6] == ["mood train val", "a 2 0", "b 0 0", "c 0 1", "No training picture has the mood b, c"]


@pytest.mark.parametrize(
    ("first", "second", "count", "clash"),
    [
        ((1.5, 6.5), (10, 90), 12, True),
        ((1.2, 6.5), (1, 8.6), 500, True),
        ((-2.5, 2.5), (1, 5), 12, True),
        ((1.2, 6.5), (2, 4.9), 12, False),
        ((1.2, 6.5), (1, 7), 500, False),
    ],
)
def test_scales_that_clash_are_refused(first, second, count, clash):
    def rated(low, high, bounds=None):
        ranges = {"valence": {"low": low, "high": high, "count": count}}
        return SimpleNamespace(targets=[Target("valence", Kind.NUMBER, bounds=bounds)], ranges=ranges)

    with pytest.raises(EmotionError, match="::rating_scale") if clash else contextlib.nullcontext():
        scales.check_scales([rated(*first), rated(*second)])
    scales.check_scales([rated(*first, (1, 10)), rated(*second, (1, 10))])
    with pytest.raises(EmotionError, match="stated scale in data set 2"):
        scales.check_scales([rated(*first), rated(*second, (1, 10))])


def test_a_small_source_is_read_without_being_written_and_holds_the_same(people_records, tmp_path):
    unwritten = preparing.open_or_prepare(emotic.write(tmp_path), SourceOptions(), for_training=False)
    assert not list(unwritten.path.rglob("*.tfrecord*")) and unwritten.sizes == people_records.sizes

    def contents(own):
        part = rows.Rows.of(own, "train")
        people = [
            (x.encoded, x.boxes[i].tolist(), x.faces[i], x.portraits[i])
            for x in rows.records_of([part])
            for i in range(x.rows)
        ]
        columns = part.paths, part.places, part.pictures, part.lots, part.faces, part.boxes, part.labels["valence"]
        return sorted(zip(*(column.tolist() for column in columns), people, strict=True))

    assert contents(unwritten) == contents(people_records)
