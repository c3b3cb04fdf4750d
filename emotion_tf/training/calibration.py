"""Makes scores probabilities, on pictures that training never saw."""

import numpy as np
from scipy import optimize

from emotion_tf.labels import Kind, Target

# Priors that keep a handful of held-out pictures from moving the scores far.
_LOG_SCALE_SPREAD = 0.5
_SHIFT_SPREAD = 0.35
_MIN_POSITIVES = 5


def fit(target: Target, labels: np.ndarray, logits: np.ndarray) -> tuple[float, np.ndarray]:
    """The scale and the shift of each class that make the labels likeliest.

    The shifts also carry the held-out pictures' class mix, which capped training data distorts.
    """
    logits = logits.astype(np.float64)
    known = ~np.isnan(labels)
    truth = labels == np.arange(logits.shape[1]) if target.kind is Kind.CLASS else labels == 1
    spreads = np.array([_LOG_SCALE_SPREAD, *[_SHIFT_SPREAD] * logits.shape[1]])

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = logits * np.exp(parameters[0])
        shifted = scaled + parameters[1:]
        if target.kind is Kind.CLASS:
            normaliser = np.logaddexp.reduce(shifted, axis=1, keepdims=True)
        else:
            normaliser = np.logaddexp(0, shifted)
        error = (target.activate(shifted) - truth) * known
        value = (normaliser * known).sum() - shifted[truth].sum() + np.square(parameters / spreads).sum() / 2
        return value, np.array([(error * scaled).sum(), *error.sum(axis=0)]) + parameters / spreads**2

    best = optimize.minimize(cost, np.zeros(len(spreads)), jac=True, method="L-BFGS-B").x
    return float(np.exp(best[0])), best[1:]


def thresholds(labels: np.ndarray, probabilities: np.ndarray) -> list[float]:
    """For each class, the score at which precision meets recall: as many rows pass as are positive."""
    found = []
    for truth, scores in zip(labels.T, probabilities.T, strict=True):
        ranked, positives = np.sort(scores[~np.isnan(truth)])[::-1], int((truth == 1).sum())
        found.append(float(ranked[positives - 1 : positives + 1].mean()) if positives >= _MIN_POSITIVES else 0.5)
    return found
