"""How good predictions are, beside what the best constant would score."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import stats
from sklearn import metrics

from emotion_tf.labels import Kind, Target

_CALIBRATION_BINS = 15
_RESAMPLES, _FEWEST_TO_RESAMPLE = 200, 20


def score(target: Target, labels: np.ndarray, predictions: np.ndarray, unit: str = "pictures") -> dict[str, Any]:
    """Figures over the rows that have a label. Intervals are 95%; an undefined figure is None."""
    labelled = ~np.isnan(labels).all(axis=1)
    scorer = {Kind.CLASS: _class_figures, Kind.MULTILABEL: _multilabel_figures, Kind.NUMBER: _number_figures}
    figures = scorer[target.kind](target, labels[labelled], predictions[labelled]) if labelled.any() else {}
    return {"kind": target.kind, "examples": int(labelled.sum()), "unit": unit, **figures}


def headline(figures: Mapping[str, Any]) -> str:
    """One line on a result of `score`."""
    parts = []
    for name, value in figures.items():
        if isinstance(value, float):
            interval, floor = figures.get(f"{name}_interval"), figures["floor"].get(name)
            notes = [f"95%: {interval[0]:.3f} to {interval[1]:.3f}"] if interval else []
            notes += [f"constant: {floor:.3f}"] if floor is not None else []
            notes += [f"one rater: {rater:.3f}"] if (rater := figures.get("raters", {}).get(name)) is not None else []
            parts.append(f"{name} {value:.3f}" + (f" ({'; '.join(notes)})" if notes else ""))
    return ", ".join([*parts, f"on {figures['examples']} {figures['unit']}"])


def calibration_error(confidence: np.ndarray, correct: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width."""
    bins = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, weights=confidence - correct)).sum() / len(bins))


def as_answers(target: Target, labels: np.ndarray, probabilities: np.ndarray) -> tuple[Target, np.ndarray, np.ndarray]:
    """The answers that labellers had, their shares, and the model's chances among those that each row offered."""
    shares = target.shares(labels)
    used = ~np.isnan(shares).all(axis=0)
    chances = np.where(np.isnan(shares), 0, probabilities @ target.membership().T + 1e-30)[:, used]
    answers = Target(target.name, Kind.CLASS, tuple(itertools.compress(target.answers, used)))
    return answers, np.nan_to_num(shares[:, used]), chances / np.maximum(chances.sum(axis=1, keepdims=True), 1e-300)


def _class_figures(model: Target, labels: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    target, shares, chances = as_answers(model, labels, probabilities)
    rows, guess, indices = np.arange(len(shares)), chances.argmax(axis=1), range(len(target.classes))
    leaders = shares == shares.max(axis=1, keepdims=True)
    correct = leaders[rows, guess]  # Where votes tie, either answer is right.
    truth = np.where(correct, guess, shares.argmax(axis=1))
    precision, recall, f1, support = metrics.precision_recall_fscore_support(
        truth, guess, labels=indices, zero_division=0
    )
    offered = ~np.isnan(model.shares(labels)) @ model.membership()
    elsewhere = ~offered[rows, probabilities.argmax(axis=1)]
    return {
        "top1": float(correct.mean()),
        "top1_interval": list(map(float, stats.binomtest(correct.sum(), len(correct)).proportion_ci(method="wilson"))),
        "balanced_accuracy": float(recall[support > 0].mean()),
        "calibration_error": calibration_error(chances.max(axis=1), correct),
        "floor": {"top1": float(leaders.mean(axis=0).max()), "balanced_accuracy": 1 / int((support > 0).sum())},
        "not_offered": [name for name, ever in zip(model.classes, offered.any(axis=0), strict=True) if not ever],
        "likeliest_not_offered": int(elsewhere.sum()),
        "per_class": {
            name: {"examples": int(support[i]), "precision": precision[i], "recall": recall[i], "f1": f1[i]}
            for i, name in enumerate(target.classes)
        },
        "confusion": metrics.confusion_matrix(truth, guess, labels=indices).tolist(),
    }


def ticks(shares: np.ndarray) -> np.ndarray:
    """A multi-label target's votes as 0 or 1: a class holds where half of them are for it."""
    return np.where(np.isnan(shares), np.nan, shares >= 0.5)


def average_precisions(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Each class's, over the rows where it is labelled; NaN for a class with no positive.

    It equals scikit-learn's, but takes many weightings of the rows at once, along the leading axis of `weights`.
    """
    weights, precisions = np.ones(len(labels)) if weights is None else weights, []
    for truth, own in zip(labels.T, scores.T, strict=True):
        order = np.argsort(-own)
        ends = np.append(np.flatnonzero(np.diff(own[order])), len(own) - 1)  # Tied rows share one threshold.
        hits, passed = ((weights * rows)[..., order].cumsum(axis=-1)[..., ends] for rows in (truth == 1, truth >= 0))
        area = (np.diff(hits, prepend=0) * hits / np.maximum(passed, 1)).sum(axis=-1)
        precisions.append(area / np.where(hits[..., -1], hits[..., -1], np.nan))
    return np.stack(precisions, axis=-1)


def _multilabel_figures(target: Target, labels: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    labels = ticks(labels)
    precisions, positives = average_precisions(labels, probabilities), (labels == 1).sum(axis=0)
    if not positives.any():
        return {}
    draws = np.random.default_rng(0).multinomial(len(labels), np.full(len(labels), 1 / len(labels)), _RESAMPLES)
    resampled = average_precisions(labels, probabilities, draws)
    means = np.nanmean(resampled[~np.isnan(resampled).all(axis=1)], axis=1)
    known, mean = ~np.isnan(labels), float(np.nanmean(precisions))
    # Resamples score too high, since rare classes drop out of them, so only their spread is taken.
    interval = mean + np.percentile(means, [2.5, 97.5]) - np.median(means)
    return {
        "map": mean,
        "map_interval": interval.clip(0, 1).tolist() if len(labels) >= _FEWEST_TO_RESAMPLE and np.ptp(means) else None,
        "calibration_error": calibration_error(probabilities[known], labels[known]),
        "floor": {"map": float(np.nanmean(labels[:, positives > 0], axis=0).mean())},
        "per_class": {
            name: {"examples": int(count), "average_precision": float(precision) if count else None}
            for name, count, precision in zip(target.classes, positives, precisions, strict=True)
        },
    }


def _number_figures(_: Target, labels: np.ndarray, predictions: np.ndarray) -> dict[str, Any]:
    truth, guess = labels[:, 0].astype(np.float64), predictions[:, 0].astype(np.float64)
    correlation = stats.pearsonr(truth, guess) if np.ptp(truth) and np.ptp(guess) else None
    interval = list(map(float, correlation.confidence_interval())) if correlation and len(truth) > 3 else None
    return {
        "pearson_r": correlation and float(correlation.statistic),
        "pearson_r_interval": interval,
        "mae": float(np.abs(truth - guess).mean()),
        "mse": float(np.square(truth - guess).mean()),
        "floor": {"mae": float(np.abs(truth - np.median(truth)).mean()), "mse": float(truth.var())},
    }
