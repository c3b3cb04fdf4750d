import numpy as np
import pytest

from emotion_tf import labels
from emotion_tf.data import preparing
from emotion_tf.errors import EmotionError
from emotion_tf.media import images
from emotion_tf.tfrecords import layouts
from tests import pictures

OPTIONS = layouts.SourceOptions()
FACES = np.random.default_rng(0).integers(256, size=(3, 48, 48))
ROWS = list(
    zip(
        "036",
        (" ".join(map(str, face.ravel())) for face in FACES),
        ["Training", "PublicTest", "PrivateTest"],
        strict=True,
    )
)


@pytest.mark.parametrize("header, order", [("emotion,pixels,Usage", (0, 1, 2)), ("emotion, Usage, pixels", (0, 2, 1))])
def test_the_csv_keeps_its_pixels_classes_and_splits(tmp_path, header, order):
    (tmp_path / "fer.csv").write_text("\n".join([header, *(",".join(row[i] for i in order) for row in ROWS)]))
    made = preparing.open_or_prepare(tmp_path / "fer.csv", OPTIONS)
    for split, name, face in zip(("train", "val", "test"), ("angry", "happy", "neutral"), FACES, strict=True):
        (record,) = made.stream(split).as_numpy_iterator()
        assert made.targets[0].classes[int(record["labels"]["emotion"][0])] == name
        np.testing.assert_array_equal(np.asarray(images.decode(record["image"]).image)[..., 1], face)


def test_folders_get_the_sets_own_spelling(tmp_path):
    pictures.write(
        tmp_path, [f"{s}/{c.title()}/0.jpg" for s in ("Training", "PrivateTest") for c in labels.FER_CLASSES]
    )
    listing = layouts.read("fer2013", tmp_path, OPTIONS)
    assert listing.targets[0].classes == labels.FER_CLASSES
    assert {(x.path, x.labels["emotion"], x.split) for x in listing.examples} > {
        ("PrivateTest/Sad/0.jpg", (4,), "test")
    }


@pytest.mark.parametrize(
    ("row", "cause"), [(("7", *ROWS[0][1:]), "0 to 6"), (("1", "1 2 3", "Training"), "2304 pixels")]
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    (tmp_path / "fer.csv").write_text("emotion,pixels,Usage\n" + ",".join(row))
    with pytest.raises(EmotionError, match=f"line 2.*{cause}"):
        layouts.read("fer2013", tmp_path / "fer.csv", OPTIONS)


def test_kaggles_folder_of_several_tables(tmp_path):
    (tmp_path / "train.csv").write_text("emotion,pixels\n" + ",".join(ROWS[0][:2]))
    (tmp_path / "test.csv").write_text("pixels\n" + ROWS[1][1])
    assert len(layouts.read(layouts.layout_of(tmp_path), tmp_path, OPTIONS).examples) == 1
    (tmp_path / "icml_face_data.csv").write_text("\n".join(["emotion, pixels, Usage", *map(",".join, ROWS)]))
    listing = layouts.read(layouts.layout_of(tmp_path), tmp_path, OPTIONS)
    assert [example.split for example in listing.examples] == ["train", "val", "test"]
