import numpy as np
import pytest

from emotion_tf.data import targets
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind, Target

NAN = np.nan
FULL = Target("t", Kind.CLASS, ("awe", "calm", "fear"))
GROUPED = Target("t", Kind.CLASS, ("Fear", "joy", "odd"), groups=(("joy", ("calm", "awe")), ("odd", ())))


def test_a_group_becomes_an_answer_and_a_dropped_class_gives_up_its_votes():
    (model,) = targets.merged([FULL, GROUPED])
    assert model.answers == ("awe", "calm", "fear", "joy")
    found = targets.translate(np.float32([[0.1, 0.3, 0.6], [0, 0, 1], [NAN] * 3]), GROUPED, model)
    np.testing.assert_allclose(found, [[NAN, NAN, 0.25, 0.75], [NAN] * 4, [NAN] * 4], rtol=1e-6)
    np.testing.assert_array_equal(
        targets.translate(np.float32([[1], [2]]), GROUPED, model), [[NAN, NAN, 0, 1], [NAN] * 4]
    )
    np.testing.assert_array_equal(targets.translate(np.float32([[2], [NAN]]), FULL, model), [[2], [NAN]])


def test_a_set_says_nothing_of_a_class_that_it_lacks_unless_it_offers_no_choice_or_shares_none():
    some, lone, apart = (Target("t", Kind.CLASS, names) for names in (("fear", "awe"), ("awe",), ("x", "y")))
    assert [targets.offered_all(own, [FULL]) for own in (some, lone, apart)] == [False, True, True]
    np.testing.assert_array_equal(targets.translate(np.float32([[0]]), some, FULL), [[0, NAN, 1]])
    np.testing.assert_array_equal(targets.translate(np.float32([[0]]), lone, FULL, offered_all=True), [[0]])


def test_answers_that_overlap_are_refused():
    source = Target("t", Kind.CLASS, ("awe", "joy"), groups=(("joy", ("calm", "awe")),))
    with pytest.raises(EmotionError, match="'awe' in two"):
        targets.translate(np.float32([[0]]), source, targets.merged([source])[0])


def test_labels_move_between_class_orders_by_name():
    moved = targets.translate(np.float32([[0], [1], [NAN]]), Target("t", Kind.CLASS, ("fear", "Awe", "calm")), FULL)
    np.testing.assert_array_equal(moved, [[2], [0], [NAN]])
    theirs, ours = (Target("t", Kind.MULTILABEL, names) for names in (("b",), ("a", "b")))
    np.testing.assert_array_equal(targets.translate(np.float32([[1]]), theirs, ours), [[NAN, 1]])
    with pytest.raises(EmotionError, match="lacks: joy"):
        targets.translate(np.float32([[0]]), Target("t", Kind.CLASS, ("joy",)), FULL)
