import numpy as np
import pytest
from sklearn import linear_model

from emotion_tf.evaluation import audit_model
from emotion_tf.labels import Kind


def verdict(kind, features, truth, families=None, others=()):
    folds = audit_model.folds_of(np.arange(len(truth)) if families is None else families)
    witnesses = audit_model.learned(features.astype("f4"), truth, folds)
    return audit_model.weighed(kind, [*witnesses, *others], truth, folds)


def most_doubted(count, kind, features, truth):
    surprises = audit_model.surprises(kind, truth, verdict(kind, features, truth))
    return set(np.argsort(-np.nanmax(surprises, axis=1))[:count].tolist())


def test_no_picture_is_judged_by_its_own_familys_labels():
    random = np.random.default_rng(0)
    families = np.repeat(np.arange(60), 3)
    features, classes = random.normal(size=(60, 200))[families], random.integers(3, size=60)[families]

    def accuracy(families):
        return (verdict(Kind.CLASS, features, np.eye(3)[classes], families).predicted.argmax(axis=1) == classes).mean()

    assert accuracy(families) < 0.5 and accuracy(None) > 0.9  # The labels are random, so only a leak can tell them.


def test_wrong_classes_come_first_and_a_rare_class_is_not_doubted_for_its_rarity():
    random = np.random.default_rng(1)
    classes = np.repeat([0, 1, 2], [100, 60, 8])
    features = random.normal(size=(168, 20)) + 5 * np.eye(20)[classes]
    classes[[3, 120, 50]] = 1, 0, 2
    assert most_doubted(3, Kind.CLASS, features, np.eye(3)[classes]) == {3, 120, 50}


def test_wrong_ticks_come_first_among_missing_ones():
    random = np.random.default_rng(2)
    ticks = (random.random((150, 4)) < [0.5, 0.3, 0.2, 0]).astype(float)
    features = random.normal(size=(150, 20)) + 8 * ticks @ np.eye(4, 20)
    ticks[[7, 90], [0, 1]] = 1 - ticks[[7, 90], [0, 1]]
    ticks[::5, 2] = np.nan
    assert most_doubted(2, Kind.MULTILABEL, features, ticks) == {7, 90}


def test_a_slipped_decimal_point_does_not_hide_another_wrong_number():
    features = np.random.default_rng(3).normal(size=(200, 5))
    numbers = 1000 + 10 * features[:, :1]
    numbers[[11, 12]] += [[300], [-40]]
    assert most_doubted(2, Kind.NUMBER, features, numbers) == {11, 12}


def test_a_witness_is_weighed_as_logistic_regression_weighs_it_and_a_contrary_one_not_at_all():
    random = np.random.default_rng(4)
    witness = random.normal(size=(3000, 1))
    ticks = (random.logistic(size=(3000, 1)) < 2 * witness - 1).astype(float)
    folds = audit_model.folds_of(np.arange(3000))
    taught, judged = folds[0]
    theirs = (
        linear_model.LogisticRegression(C=1e6).fit(witness[taught], ticks[taught, 0]).predict_proba(witness[judged])
    )
    ours, contrary = (audit_model.weighed(Kind.MULTILABEL, [x], ticks, folds) for x in (witness, -witness))
    assert ours.predicted[judged, 0] == pytest.approx(theirs[:, 1], abs=0.01)
    assert contrary.predicted[judged, 0] == pytest.approx(ticks[taught].mean(), abs=0.01)
