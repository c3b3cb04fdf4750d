"""How well one rater matches the others, in the figures that a model is scored by."""

from collections.abc import Sequence

import numpy as np

from emotion_tf.labels import Kind, Target
from emotion_tf.tfrecords.listing import Example


def of(target: Target, examples: Sequence[Example]) -> dict[str, float]:
    """`raters` is the mean number for an example. The rest is over those with two or more; empty if none has."""
    answers = [np.array(given) for example in examples if (given := example.answers.get(target.name))]
    raters = np.array([own.sum() if target.kind is Kind.CLASS else len(own) for own in answers])
    if not (several := [own for own, count in zip(answers, raters, strict=True) if count > 1]):
        return {}
    figures = {Kind.CLASS: _on_classes, Kind.MULTILABEL: _on_lists, Kind.NUMBER: _on_numbers}[target.kind](several)
    return {"raters": float(raters[raters > 0].mean()), **figures}


def _on_classes(answers: Sequence[np.ndarray]) -> dict[str, float]:
    """Where the others tie, a rater who chose one of the tied classes gets a share of the credit."""
    counts = np.concatenate(answers)
    hits = np.zeros(len(counts))
    for chosen, own_vote in enumerate(np.eye(counts.shape[1])):
        others = counts - own_vote
        leading = others == others.max(axis=1, keepdims=True)
        hits += counts[:, chosen] * leading[:, chosen] / leading.sum(axis=1)
    return {"top1": float(np.mean(hits / counts.sum(axis=1)))}


def _on_lists(answers: Sequence[np.ndarray]) -> dict[str, float]:
    """A rater gives no order to take an average precision of, so this is F1, over all ticks."""
    own, others = _against_the_others(answers)
    ticked, agreed = own == 1, others >= 0.5
    return {"f1": float(2 * (ticked & agreed).sum() / total)} if (total := ticked.sum() + agreed.sum()) else {}


def _on_numbers(answers: Sequence[np.ndarray]) -> dict[str, float]:
    own, others = _against_the_others(answers)
    varies = len(answers) > 2 and np.ptp(own) and np.ptp(others)
    correlation = {"pearson_r": float(np.corrcoef(own, others)[0, 1])} if varies else {}
    return correlation | {"mae": float(np.abs(own - others).mean())}


def _against_the_others(answers: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Every answer that was given, and the mean of the other raters' to the same question."""
    others = [
        (np.nansum(own, axis=0) - own, np.broadcast_to((~np.isnan(own)).sum(axis=0) - 1, own.shape)) for own in answers
    ]
    sums, counts = (np.concatenate(part) for part in zip(*others, strict=True))
    known = ~np.isnan(sums) & (counts > 0)
    return np.concatenate(answers)[known], sums[known] / counts[known]
