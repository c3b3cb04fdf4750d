import math
import shutil

import pytest
import tensorflow_datasets as tfds

from emotion_tf import labels
from emotion_tf.data import preparing
from emotion_tf.errors import EmotionError
from emotion_tf.tfrecords import builders, layouts, transfer_sets
from tests import emoset, pictures

OPTIONS = layouts.SourceOptions()


@pytest.mark.parametrize("with_ids", [False, True])
def test_emoset_rows_in_both_forms_with_attributes_present_and_absent(tmp_path, with_ids):
    assert layouts.layout_of(emoset.write(tmp_path, with_ids)) == "emoset"
    found = {example.path: example for example in layouts.read("emoset", tmp_path, OPTIONS).examples}
    full, bare = found["image/anger/anger_val1.jpg"], found["image/awe/awe_test0.jpg"]
    assert (len(found), full.split, bare.split) == (24, "val", "test")
    scene = labels.SCENES.index("bakery/shop")
    assert full.labels == {
        "emotion": (4,),
        "brightness": (0.3,),
        "colorfulness": (0.9,),
        "scene": (scene,),
        "facial_expression": (3,),
    }
    assert (bare.labels["scene"], bare.labels["facial_expression"]) == ((254,), (6,))
    assert math.isnan(bare.labels["brightness"][0])


def test_emosets_damaged_annotations_are_masked_and_counted(tmp_path):
    emoset.write(tmp_path)
    (tmp_path / "annotation/awe/awe_train0.json").write_text("{")
    (tmp_path / "annotation/awe/awe_train1.json").write_text('{"scene": "moon", "brightness": 0}')
    listing = layouts.read("emoset", tmp_path, OPTIONS)
    assert [math.isnan(example.labels["scene"][0]) for example in listing.examples[:3]] == [True, True, False]
    assert listing.examples[1].labels["brightness"] == (0,)
    assert len(listing.notes) == 2


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda root: (root / "val.json").unlink(), "lacks val.json. Found annotation/, image/, test.json"),
        (lambda root: shutil.rmtree(root / "image/awe"), "expected the 24 files .* found 12. It lacks image/awe"),
        (lambda root: (root / "test.json").write_text('[["joy", "a", "b"]]'), "found ..joy"),
        (lambda root: (root / "test.json").write_text("[["), "expected a JSON list"),
    ],
)
def test_a_partial_emoset_says_what_was_expected_and_found(tmp_path, damage, cause):
    damage(emoset.write(tmp_path))
    with pytest.raises(EmotionError, match=cause):
        layouts.read("emoset", tmp_path, OPTIONS)


def write_unbiasedemo(root):
    pictures.write(root, [f"images/{name}/{subject}/1.jpg" for name in transfer_sets.UNBIASEDEMO for subject in "ab"])


def write_se30k8(root):
    folders = ["Anger", "disgust", "fear", "happiness", "neutral", "sadness", "surprise_negative", "positive-surprise"]
    pictures.write(root, [f"{name}/1.jpg" for name in folders])


@pytest.mark.parametrize(
    ("name", "write", "count"),
    [("emoset", emoset.write, 24), ("unbiasedemo", write_unbiasedemo, 12), ("se30k8", write_se30k8, 8)],
)
def test_tfds_loads_each_set_from_its_source_and_from_prepared_records(tmp_path, name, write, count):
    write(tmp_path / "source")
    assert name in builders.BUILDERS
    direct = tfds.load(name, split="all", data_dir=tmp_path / "tfds", builder_kwargs={"source": tmp_path / "source"})
    preparing.prepare(name, tmp_path / "source", tmp_path / "records", OPTIONS)
    prepared = tfds.load(name, split="all", data_dir=tmp_path / "records")
    assert len({record["path"].numpy() for record in direct}) == len(list(prepared)) == count


def test_se30k8_reads_the_same_from_folders_and_a_table(tmp_path):
    write_se30k8(tmp_path)
    rows = [f"{path.relative_to(tmp_path)},{path.parent.name}" for path in sorted(tmp_path.glob("*/*"))]
    (tmp_path / "labels.csv").write_text("\n".join(["path,label", *rows]))
    for source in (tmp_path, tmp_path / "labels.csv"):
        found = {e.path: e.labels["emotion"] for e in layouts.read("se30k8", source, OPTIONS).examples}
        assert (found["Anger/1.jpg"], found["surprise_negative/1.jpg"], found["positive-surprise/1.jpg"]) == (
            (0,),
            (6,),
            (7,),
        )


def test_another_sets_folder_is_refused(tmp_path):
    write_unbiasedemo(tmp_path)
    shutil.rmtree(tmp_path / "images/love")
    with pytest.raises(EmotionError, match=r"with the classes anger, fear, joy, love.*found anger, fear, joy, sadness"):
        layouts.read("unbiasedemo", tmp_path, OPTIONS)
