import pytest

from emotion_tf.errors import EmotionError
from emotion_tf.tfrecords import folders
from tests import pictures


def read(root, paths):
    pictures.write(root, paths)
    listing = folders.read(root)
    classes = listing.targets[0].classes
    return listing, {e.path: (classes[int(e.labels["emotion"][0])], e.split) for e in listing.examples}


def test_classes_ignore_case_and_depth_and_strays_are_counted(tmp_path):
    paths = ["Cozy/a.jpg", "cozy /deep/b.jpg", "train/c.jpg", "loose.jpg", ".cache/d.jpg"]
    listing, found = read(tmp_path, paths)
    assert found == {"Cozy/a.jpg": ("cozy", None), "cozy /deep/b.jpg": ("cozy", None), "train/c.jpg": ("train", None)}
    assert listing.skipped == {"outside any class folder": 1, "in a hidden folder": 1}


def test_split_folders_are_official(tmp_path):
    _, found = read(tmp_path, ["Train/awe/a.jpg", "validation/fear/b.jpg", "test/awe/c.jpg"])
    assert sorted(found.values()) == [("awe", "test"), ("awe", "train"), ("fear", "val")]


@pytest.mark.parametrize(
    ("paths", "cause"),
    [
        (["a.jpg"], "1 outside any class folder"),
        (["train/awe/a.jpg", "extra/b.jpg"], "mixes split folders"),
        ([], "nothing"),
    ],
)
def test_other_layouts_are_explained(tmp_path, paths, cause):
    with pytest.raises(EmotionError, match=cause):
        read(tmp_path, paths)


@pytest.mark.parametrize(
    "pattern",
    [
        "{split}_set/{name}",
        "archive/Emotions/{split}/{name}",
        "seg_{split}/seg_{split}/{name}",
        "{split}Data/images/{name}",
        "{name}/{split}",
    ],
)
def test_kaggles_layouts(tmp_path, pattern):
    expected = {
        pattern.format(split=split, name=name) + "/0.jpg": (name, split)
        for split in ("train", "test")
        for name in ("awe", "fear")
    }
    assert read(tmp_path, expected)[1] == expected


def test_classes_may_mention_a_split_and_unlabelled_pictures_are_counted(tmp_path):
    _, found = read(tmp_path / "a", ["train station/x/a.jpg", "beach/b.jpg"])
    assert set(found.values()) == {("train station", None), ("beach", None)}
    listing, _ = read(tmp_path / "b", ["seg_train/awe/a.jpg", "seg_pred/seg_pred/b.jpg", "seg_test/c.jpg"])
    assert (len(listing.examples), listing.skipped) == (1, {"outside any class folder": 2})


def test_emotions_one_folder_down_are_doubt(tmp_path):
    with pytest.raises(EmotionError, match="seem to be awe, fear, inside a, b"):
        read(tmp_path, [f"{part}/{name}/0.jpg" for part in "ab" for name in ("awe", "fear")])
