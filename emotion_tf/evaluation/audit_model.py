"""The audit's light model: ridge regressions and other witnesses, each weighed on folds that it does not judge.

A witness is an array with a row for each label, which grows with the chance of each class, or with the number.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
from scipy import optimize, special, stats
from sklearn import linear_model, model_selection

from emotion_tf.labels import Kind

Folds = Sequence[tuple[np.ndarray, np.ndarray]]

# A small set cannot spare a fifth of its labels, and a large one need not pay for twenty fits.
_MANY_FOLDS, _FEW_FOLDS, _SMALL_SET = 20, 5, 2000
# For centred features of unit length. The first suits noisy labels such as feelings, and the second clean ones.
_RIDGES = (4.0, 0.3)
# Gaussian priors on each witness's weight, whose mean they share among them, and on each class's shift.
_TOTAL_WEIGHT, _WEIGHT_SPREAD, _SHIFT_SPREAD = 1.0, 1.0, 2.0
# Under a normal curve, a model's usual misses on numbers would outrank every wrong class in the same table.
_ERRORS = stats.t(4)
_LEAST_CHANCE = 1e-12


@dataclasses.dataclass(frozen=True)
class Verdict:
    """Probabilities or numbers for each row, and what the same model gives on average over the rows that taught it."""

    predicted: np.ndarray
    usual: np.ndarray


def folds_of(families: np.ndarray) -> Folds:
    """The rows to learn from and to judge, for each fold. A family is never on both sides."""
    count = min(_MANY_FOLDS if len(families) <= _SMALL_SET else _FEW_FOLDS, len(np.unique(families)))
    return list(model_selection.GroupKFold(count).split(families, groups=families))


def learned(features: np.ndarray, truth: np.ndarray, folds: Folds) -> list[np.ndarray]:
    """A witness for each ridge penalty, from the other folds' labels. `truth` has shares, ticks or a number."""
    features = features - features.mean(axis=0)
    features /= max(np.sqrt(np.einsum("nd,nd->n", features, features).mean()), 1e-6)
    found = [np.zeros(truth.shape, "f4") for _ in _RIDGES]
    for taught, judged in folds:
        # Without the mean, which leans away from each label that was left out of it.
        centred = np.nan_to_num(truth[taught] - _known_mean(truth[taught])).astype("f4")
        for witness, penalty in zip(found, _RIDGES, strict=True):
            ridge = linear_model.Ridge(penalty, copy_X=False).fit(features[taught], centred)
            witness[judged] = ridge.predict(features[judged]).reshape(len(judged), -1)
    return found


def weighed(kind: Kind, witnesses: Sequence[np.ndarray], truth: np.ndarray, folds: Folds) -> Verdict:
    """Gives each witness the say that it earns on the other folds. One that tells nothing there gets none."""
    evidence = np.stack([_standardised(kind, witness) for witness in witnesses], axis=-1)
    centre, spread = (truth.mean(), truth.std() or 1.0) if kind is Kind.NUMBER else (0.0, 1.0)
    predicted, usual = np.zeros(truth.shape), np.zeros(truth.shape)
    for taught, judged in folds:
        weights, shifts = _fitted(kind, evidence[taught], (truth[taught] - centre) / spread)
        answers = _linked(kind, evidence @ weights + shifts)[0] * spread + centre
        predicted[judged], usual[judged] = answers[judged], answers[taught].mean(axis=0)
    return Verdict(predicted, usual)


def surprises(kind: Kind, truth: np.ndarray, verdict: Verdict) -> np.ndarray:
    """How much likelier each label is for just any picture than for its own, as a log. Ticks have one for each class.

    A label is thus not doubted merely for being rare.
    """
    if kind is Kind.NUMBER:
        errors = truth - verdict.predicted
        # From the median, so that a slipped decimal point does not hide the other mistakes.
        spread = max(np.median(np.abs(errors)) / _ERRORS.ppf(0.75), 1e-6 * np.ptp(truth))
        return -_ERRORS.logpdf(errors / spread) - np.log(np.ptp(truth) / spread)
    chances, usual = (x.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE) for x in (verdict.predicted, verdict.usual))
    if kind is Kind.CLASS:
        return -np.log((truth * chances / usual).sum(axis=1, keepdims=True))
    return -np.log(truth * chances / usual + (1 - truth) * (1 - chances) / (1 - usual))


def _known_mean(truth: np.ndarray) -> np.ndarray:
    return np.nansum(truth, axis=0) / np.maximum((~np.isnan(truth)).sum(axis=0), 1)


def _standardised(kind: Kind, witness: np.ndarray) -> np.ndarray:
    witness = witness - witness.mean(axis=0, dtype="f8")
    if kind is Kind.CLASS:
        witness -= witness.mean(axis=1, keepdims=True)
    return witness / np.maximum(witness.std(axis=None if kind is Kind.CLASS else 0), 1e-9)


def _linked(kind: Kind, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The answers, and what is taken from `label * logit` to give the label's log-likelihood."""
    if kind is Kind.CLASS:
        totals = special.logsumexp(logits, axis=1, keepdims=True)
        return np.exp(logits - totals), totals / logits.shape[1]
    return (special.expit(logits), np.logaddexp(0, logits)) if kind is Kind.MULTILABEL else (logits, logits**2 / 2)


def _fitted(kind: Kind, evidence: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    _, width, count = evidence.shape
    known, truth = ~np.isnan(truth), np.nan_to_num(truth)
    start = np.array([_TOTAL_WEIGHT / count] * count + [0.0] * width)
    spreads = np.array([_WEIGHT_SPREAD] * count + [_SHIFT_SPREAD] * width)

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logits = evidence @ parameters[:count] + parameters[count:]
        answers, normaliser = _linked(kind, logits)
        error, off = (answers - truth) * known, (parameters - start) / spreads
        gradient = np.append(np.tensordot(error, evidence), error.sum(axis=0)) + off / spreads
        return ((normaliser - truth * logits) * known).sum() + off @ off / 2, gradient

    bounds = [(0, None)] * count + [(None, None)] * width
    best = optimize.minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
    return best[:count], best[count:]
