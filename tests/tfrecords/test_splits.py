import collections

from hypothesis import given
from hypothesis import strategies as st

from emotion_tf.tfrecords import splits
from emotion_tf.tfrecords.listing import Example

ROWS = st.lists(st.tuples(st.integers(0, 30), st.none() | st.sampled_from("abcdefgh")), min_size=1, max_size=40)


def assign(rows, stated=None):
    examples = [Example("", {}, (stated or {}).get(row), group) for row, (_, group) in enumerate(rows)]
    keys = splits.families(examples, [str(digest) for digest, _ in rows])
    return splits.assign(examples, keys, splits.Fractions(0.3, 0.3))


@given(ROWS)
def test_identical_files_and_groups_never_straddle_splits(rows):
    seen = collections.defaultdict(set)
    for (digest, group), split in zip(rows, assign(rows), strict=True):
        seen[digest].add(split)
        seen[group or digest].add(split)
    assert all(len(found) == 1 for found in seen.values())


@given(ROWS, ROWS)
def test_new_pictures_move_no_old_one(old, new):
    fresh = [(100 + index, group) for index, (_, group) in enumerate(new)]
    assert assign(fresh + old)[len(fresh) :] == assign(old)


def test_shares_follow_the_fractions():
    counts = collections.Counter(assign([(digest, None) for digest in range(5000)]))
    assert abs(counts["val"] - 1500) < 120 and abs(counts["test"] - 1500) < 120


def test_an_official_split_is_kept_and_draws_its_twins():
    assert assign([(1, None), (1, None), (2, "a"), (3, "a")], {0: "train", 1: "test", 2: "val"}) == [
        *("train", "test", "val", "val")
    ]
