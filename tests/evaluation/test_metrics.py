import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from emotion_tf.evaluation import calibration, metrics
from emotion_tf.labels import Kind, Target

ABC = Target("t", Kind.CLASS, ("a", "b", "c"))
TAGS = Target("t", Kind.MULTILABEL, ("a", "b", "c"))


def test_class_figures_equal_values_worked_by_hand():
    probabilities = np.array([[0.9, 0.1, 0], [0.9, 0.05, 0.05], [0.3, 0.7, 0], [0.1, 0.7, 0.2], [1, 0, 0]])
    figures = metrics.score(ABC, np.float32([[0], [0], [0], [1], [np.nan]]), probabilities)
    assert (figures["examples"], figures["top1"]) == (4, 0.75)
    assert figures["balanced_accuracy"] == pytest.approx((2 / 3 + 1) / 2)
    assert figures["calibration_error"] == pytest.approx(0.5 * 0.1 + 0.5 * 0.2)
    assert figures["top1_interval"] == pytest.approx([0.3006, 0.9544], abs=1e-4)
    assert figures["floor"] == {"top1": 0.75, "balanced_accuracy": 0.5}
    assert figures["confusion"] == [[2, 1, 0], [0, 1, 0], [0, 0, 0]]
    assert figures["per_class"]["b"] == pytest.approx({"examples": 1, "precision": 0.5, "recall": 1, "f1": 2 / 3})


@given(st.integers(0, 10**6))
def test_average_precision_equals_scikit_learns_with_ties(seed):
    generator = np.random.default_rng(seed)
    labels, scores = generator.integers(2, size=(12, 3)).astype("f4"), generator.integers(4, size=(12, 3)) / 4
    labels[0] = 1
    assert metrics.average_precisions(labels, scores).mean() == pytest.approx(average_precision_score(labels, scores))


def test_multilabel_figures_skip_missing_cells_and_classes_without_positives():
    labels = np.float32([[1, 0, 0], [0, 1, 0], [1, np.nan, 0]])
    figures = metrics.score(TAGS, labels, np.array([[0.9, 0.2, 0], [0.8, 0.6, 0], [0.1, 0.99, 0]]))
    assert figures["map"] == pytest.approx(((1 + 2 / 3) / 2 + 1) / 2)
    assert figures["floor"]["map"] == pytest.approx((2 / 3 + 1 / 2) / 2)


def test_number_figures():
    number = Target("t", Kind.NUMBER)
    figures = metrics.score(number, np.float32([[1], [2], [6]]), np.float32([[2], [4], [12]]))
    assert (figures["pearson_r"], figures["mae"], figures["floor"]["mae"]) == pytest.approx((1, 3, 5 / 3))
    assert metrics.score(number, np.float32([[1]]), np.float32([[2]]))["pearson_r"] is None


@pytest.mark.parametrize("target", [ABC, TAGS])
def test_calibration_recovers_a_known_distortion(target):
    generator = np.random.default_rng(0)
    true = generator.normal(0, 2, (8000, 3))
    if target is ABC:
        labels = (true + generator.gumbel(size=true.shape)).argmax(axis=1)[:, None]
    else:
        labels = true + generator.logistic(size=true.shape) > 0
    scale, shift = calibration.fit(target, labels.astype("f4"), (true - [0.5, 0, -0.5]) * 2)
    assert scale == pytest.approx(0.5, abs=0.03)
    assert shift == pytest.approx([0.5, 0, -0.5], abs=0.08)


def test_calibration_without_labels_changes_nothing():
    scale, shift = calibration.fit(ABC, np.full((2, 1), np.nan), np.ones((2, 3)))
    assert (scale, shift.tolist()) == (1, [0, 0, 0])


def test_thresholds_make_precision_meet_recall():
    labels, scores = np.float32([1, 1, 0, 1, 1, 0, 1, 0])[:, None], np.linspace(0.9, 0.2, 8)[:, None]
    assert calibration.thresholds(labels, scores) == pytest.approx([0.45])


def test_the_interval_of_map_holds_it_even_where_rare_classes_drop_out_of_resamples():
    generator = np.random.default_rng(0)
    labels = np.hstack([np.eye(100)[:, :20], generator.random((100, 6)) < 0.8])
    target = Target("tags", Kind.MULTILABEL, tuple(map(str, range(26))))
    figures = metrics.score(target, labels, generator.random((100, 26)))
    low, high = figures["map_interval"]
    assert low + 0.01 < figures["map"] < high - 0.01


def test_a_set_is_scored_among_its_own_answers_and_a_tie_admits_either():
    target = Target("t", Kind.CLASS, ("a", "b", "c", "d"), groups=(("ab", ("a", "b")),))
    shares = np.float32([[np.nan, np.nan, c, np.nan, 1 - c] for c in (0.2, 0.9, 0.5)])
    probabilities = np.array([[0.3, 0.3, 0.4, 0], [0.1, 0.1, 0.1, 0.7], [0.1, 0, 0.9, 0]])
    figures = metrics.score(target, shares, probabilities)
    assert (figures["top1"], list(figures["per_class"])) == (2 / 3, ["c", "ab"])
    assert (figures["not_offered"], figures["likeliest_not_offered"]) == (["d"], 1)
    assert figures["confusion"] == [[1, 1], [0, 1]]


def test_calibration_learns_from_votes_on_some_classes_and_on_groups():
    target, generator = Target("t", Kind.CLASS, ("a", "b", "c"), groups=(("ab", ("a", "b")),)), np.random.default_rng(0)
    true = generator.normal(0, 2, (4000, 3))
    chances, shares = target.activate(true), np.full((4000, 4), np.nan)
    shares[::2, :2] = target.activate(true[::2, :2])
    shares[1::2, 2], shares[1::2, 3] = chances[1::2, 2], 1 - chances[1::2, 2]
    scale, shift = calibration.fit(target, shares, (true - [0.5, 0, -0.5]) * 2)
    assert [scale, *shift] == pytest.approx([0.5, 0.5, 0, -0.5], abs=0.03)


def test_a_few_pictures_get_no_interval():
    assert metrics.score(TAGS, np.eye(3), np.eye(3)[[0, 2, 1]])["map_interval"] is None
    assert calibration.interval_radius(np.zeros((3, 1)), np.ones((3, 1))) is None


@pytest.mark.parametrize("count", [4, 9, 100])
def test_an_interval_holds_four_in_five_new_errors(count):
    generator = np.random.default_rng(0)
    radii = [calibration.interval_radius(np.zeros((count, 1)), generator.random((count, 1))) for _ in range(2000)]
    assert np.mean(radii) == pytest.approx(
        0.8, abs=0.015
    )  # Errors are uniform, so a radius is the share that it holds.
