import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from emotion_tf.evaluation import metrics


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 8))
def test_it_equals_scikit_learns_with_ties_weights_and_missing_labels(seed, count, levels):
    generator = np.random.default_rng(seed)
    labels = generator.choice([0, 1, np.nan], (count, 1), p=[0.5, 0.4, 0.1])
    scores, weights = generator.integers(levels, size=(count, 1)) / 7, generator.integers(3, size=(2, count))
    weights[0], known = 1, ~np.isnan(labels[:, 0])
    for (found,), each in zip(metrics.average_precisions(labels, scores, weights), weights, strict=True):
        if each[labels[:, 0] == 1].any():
            rows = np.repeat(np.flatnonzero(known), each[known])
            assert abs(found - average_precision_score(labels[rows, 0], scores[rows, 0])) < 1e-12
        else:
            assert np.isnan(found)
