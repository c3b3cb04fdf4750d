"""Makes scores probabilities, on pictures that training never saw."""

import math
from collections.abc import Callable, Mapping

import numpy as np
from scipy import optimize, special

from emotion_tf.labels import Kind, Target, fold

# Priors that keep a handful of held-out pictures from moving the scores far.
_LOG_SCALE_SPREAD = 0.5
_SHIFT_SPREAD = 0.35
_MIN_POSITIVES = 5
_PRIOR_ROWS = 30
# With fewer held-out labels than this, nothing can be told of how sure a model should be.
FEWEST_ROWS = 10
INTERVAL_SHARE = 0.8

# From logits to the labels' negative log-likelihood, and its gradient.
_Surprise = Callable[[np.ndarray], tuple[float, np.ndarray]]


def fit(
    target: Target, labels: np.ndarray, logits: np.ndarray, costs: np.ndarray | float = 0.0
) -> tuple[float, np.ndarray]:
    """The scale and the shift of each class that make the labels likeliest, once `costs` are taken off.

    The shifts also carry the held-out pictures' class mix, which capped training data distorts.
    """
    logits = logits.astype(np.float64)
    spreads = np.array([_LOG_SCALE_SPREAD, *[_SHIFT_SPREAD] * logits.shape[1]])
    surprise = _class_surprise(target, labels) if target.kind is Kind.CLASS else _multilabel_surprise(labels)

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = logits * np.exp(parameters[0])
        value, error = surprise(scaled + parameters[1:] - costs)
        gradient = np.array([(error * scaled).sum(), *error.sum(axis=0)])
        return value + np.square(parameters / spreads).sum() / 2, gradient + parameters / spreads**2

    best = optimize.minimize(cost, np.zeros(len(spreads)), jac=True, method="L-BFGS-B").x
    return float(np.exp(best[0])), best[1:]


def _class_surprise(target: Target, labels: np.ndarray) -> _Surprise:
    shares, membership = target.shares(labels), target.membership()
    offered, shares = ~np.isnan(shares) @ membership, np.nan_to_num(shares)

    def surprise(logits: np.ndarray) -> tuple[float, np.ndarray]:
        chances = target.activate(np.where(offered, logits, -1e9)) + 1e-300
        of_answers = chances @ membership.T
        error = chances * (shares.sum(axis=1, keepdims=True) - (shares / of_answers) @ membership)
        return -(shares * np.log(of_answers)).sum(), error

    return surprise


def _multilabel_surprise(labels: np.ndarray) -> _Surprise:
    known, truth = ~np.isnan(labels), np.nan_to_num(labels)
    return lambda x: (((np.logaddexp(0, x) - x * truth) * known).sum(), (special.expit(x) - truth) * known)


def fit_unbounded(
    target: Target, labels: np.ndarray, outputs: np.ndarray, rates: np.ndarray, centre: np.ndarray
) -> tuple[float, np.ndarray]:
    """Like `fit`, for a Euclidean loss's outputs, whose training labels had the means `centre`.

    They first become logits that scatter about each class's rate.
    """
    counts = np.nansum(labels, axis=0) + _PRIOR_ROWS * rates, np.nansum(1 - labels, axis=0) + _PRIOR_ROWS * (1 - rates)
    odds = np.log((counts[0] + 0.5) / (counts[1] + 0.5))
    scale = 4.0  # The inverse of the sigmoid's slope at a half.
    if len(outputs) >= _PRIOR_ROWS:
        scale, centre = 1 / max(float((outputs - outputs.mean(axis=0)).std()), 1e-4), outputs.mean(axis=0)
    stretch, shift = fit(target, labels, (outputs - centre) * scale + odds)
    return scale * stretch, (odds - centre * scale) * stretch + shift


def fit_line(labels: np.ndarray, predictions: np.ndarray) -> tuple[float, float]:
    """The least-squares slope and shift for a number, each believed less the fewer rows it rests on."""
    known = ~np.isnan(labels)
    truth, guess, trust = labels[known], predictions[known], known.sum() / (known.sum() + _PRIOR_ROWS)
    if len(guess) < 2 or not np.ptp(guess):
        return 1.0, 0.0
    slope = 1 + trust * (max(np.polyfit(guess, truth, 1)[0], 0) - 1)
    return float(slope), float((1 - slope) * guess.mean() + trust * (truth - guess).mean())


def to_mix(target: Target, labels: np.ndarray, mix: Mapping[str, float]) -> np.ndarray:
    """The shifts that carry logits from the held-out pictures' class mix to another."""
    wanted = {fold(name): share for name, share in mix.items()}
    membership = target.membership()
    held_out = np.nansum(target.shares(labels), axis=0) @ (membership / membership.sum(axis=1, keepdims=True)) + 1
    shifts = np.log(np.array([wanted[fold(name)] for name in target.classes]) / held_out)
    return shifts - shifts.mean()


def thresholds(labels: np.ndarray, probabilities: np.ndarray) -> list[float]:
    """For each class, the score at which precision meets recall: as many rows pass as are positive."""
    found = []
    for truth, scores in zip(labels.T, probabilities.T, strict=True):
        ranked, positives = np.sort(scores[~np.isnan(truth)])[::-1], int((truth >= 0.5).sum())
        found.append(float(ranked[positives - 1 : positives + 1].mean()) if positives >= _MIN_POSITIVES else 0.5)
    return found


def interval_radius(labels: np.ndarray, predictions: np.ndarray) -> float | None:
    """The error that `INTERVAL_SHARE` of new pictures stay within, by split conformal prediction; None if too few."""
    errors = np.sort(np.abs(labels - predictions)[~np.isnan(labels)])
    rank = math.ceil((len(errors) + 1) * INTERVAL_SHARE)
    return float(errors[rank - 1]) if rank <= len(errors) else None
