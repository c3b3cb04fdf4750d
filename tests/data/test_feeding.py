import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from emotion_tf.data import augmentation, feeding, preparing, rows
from emotion_tf.framing import Framing
from emotion_tf.tfrecords import builders
from emotion_tf.tfrecords.layouts import SourceOptions


@pytest.fixture(scope="module")
def shades(tmp_path_factory):
    """Twenty kept rows in five shards, and each one's shade of grey."""
    root = tmp_path_factory.mktemp("shades")
    (root / "train/grey").mkdir(parents=True)
    for shade in range(0, 230, 10):
        Image.new("RGB", (20, 20), (shade,) * 3).save(root / f"train/grey/{shade}.png")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(builders, "_SHARD_EXAMPLES", 5)
        made = preparing.open_or_prepare(root, SourceOptions())
    found = np.float32([int(r["path"].split(b"/")[-1][:-4]) for r in made.stream("train").as_numpy_iterator()])
    part = rows.Rows.of(made, "train").where(found >= 30)
    return part, found[part.kept]


def test_an_epoch_has_each_kept_picture_once_with_its_own_label(shades):
    batches = augmentation.picture_batches([shades[0]], {"shade": shades[1]}, Framing(8), 0.5, 0, feeding.Feed(20))
    epochs = [(inputs["pixels"][:, 0, 0, 0], labels["shade"]) for inputs, labels in batches.take(2).as_numpy_iterator()]
    for seen, labels in epochs:
        assert seen.tolist() == labels.tolist() and sorted(seen) == list(range(30, 230, 10))
    assert epochs[0][0].tolist() != epochs[1][0].tolist()


@pytest.mark.parametrize("from_records", [True, False])
def test_workers_and_restarts_see_the_batches_of_one_unbroken_run(shades, from_records):
    def order(feed, count):
        if from_records:
            stream = feeding.from_records([shades[0]], 3, feed).map(lambda draw, example: draw * 100 + example[-1])
            stream = stream.batch(feed.own_size)
        else:
            stream = feeding.from_memory({"row": np.arange(20)}, {}, 3, feed).map(lambda inputs, _: inputs["row"])
        return np.array(list(stream.take(count).as_numpy_iterator()))

    whole = order(feeding.Feed(6), 12)
    np.testing.assert_array_equal(np.hstack([order(feeding.Feed(6, 5, worker, 2), 7) for worker in (0, 1)]), whole[5:])


def test_a_worker_opens_only_its_own_shards(shades, tmp_path):
    last = shades[0].records.shards("train")[-1][0]
    tf.io.gfile.rename(last, f"{last}.away")
    try:
        assert len(list(feeding.from_records([shades[0]], 0, feeding.Feed(4, 0, 0, 2)).take(30))) == 30
        with pytest.raises(tf.errors.NotFoundError):
            list(feeding.from_records([shades[0]], 0, feeding.Feed(4, 0, 1, 2)).take(30))
    finally:
        tf.io.gfile.rename(f"{last}.away", last)


def test_shares_of_the_rows_hold_each_person_once(people_records):
    parts = [rows.Rows.of(people_records, split) for split in ("train", "val")]
    whole = [(r.encoded, box.tolist()) for r in rows.records_of(parts) for box in r.boxes]
    shares = [rows.within(parts, span) for span in (range(5), range(5, 13), range(13, 16))]
    assert [(r.encoded, box.tolist()) for share in shares for r in rows.records_of(share) for box in r.boxes] == whole
