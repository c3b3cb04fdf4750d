"""Judges every label by a model that never saw its picture, and ranks the labels by doubt."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import special

from emotion_tf.data import rows, targets
from emotion_tf.data.records import Records
from emotion_tf.data.rows import Rows
from emotion_tf.errors import EmotionError
from emotion_tf.evaluation import audit_model, cells, metrics
from emotion_tf.evaluation.audit_model import Verdict
from emotion_tf.evaluation.audit_witnesses import Adviser, Embeddings
from emotion_tf.labels import ATTRIBUTES, PRETEXT, Kind, Target

# The share of labels that is taken to be wrong beforehand. It sets the scale of doubt, and not its order.
PRIOR_DOUBT = 0.1
_FEWEST_ROWS, _FEWEST_OF_A_CLASS = 6, 5
# A tick, or the lack of one, is disputed where just any picture is twice as likely to have it.
_DISPUTED = np.log(2)


@dataclasses.dataclass(frozen=True)
class Audit:
    """`report["labels"]` has an entry for each label, the likeliest wrong first, and `rows` says whose each is."""

    parts: Sequence[Rows]
    report: dict[str, Any]
    rows: Sequence[int]


@dataclasses.dataclass(frozen=True)
class _Labels:
    """One target's, in the rows that have one: shares of the classes, ticks or numbers."""

    target: Target
    rows: np.ndarray
    truth: np.ndarray
    families: np.ndarray

    @classmethod
    def of(cls, parts: Sequence[Rows], target: Target) -> "_Labels":
        truth = rows.labels_of(parts, target)
        truth = truth[labelled := np.flatnonzero(~np.isnan(truth).all(axis=1))]
        if target.kind is Kind.CLASS and len(truth):
            target, truth, _ = metrics.as_answers(target, truth, np.ones((1, len(target.classes))))
        return cls(target, labelled, truth, np.concatenate([part.lots for part in parts])[labelled])

    def obstacle(self, unit: str) -> str | None:
        if len(self.rows) < _FEWEST_ROWS:
            return f"only {len(self.rows)} {unit} have a label, and it takes {_FEWEST_ROWS}"
        if len(np.unique(self.families)) < 2:
            return f"all the {unit} are of one group, so none can be judged by the others"
        if not (np.fmax.reduce(self.truth) > np.fmin.reduce(self.truth)).any():
            return f"all the {unit} have the same label"
        return None

    def rare_classes(self) -> list[str]:
        counts = np.nansum(self.truth, axis=0)
        return list(itertools.compress(self.target.classes, (counts > 0) & (counts < _FEWEST_OF_A_CLASS)))


def run(records: Records, wanted: Sequence[str], adviser: str | None, engine: str) -> Audit:
    """The report that docs/audit.md describes."""
    parts, unit = [Rows.of(records, split) for split in records.sizes], "people" if records.people else "pictures"
    given = [_Labels.of(parts, target) for target in _chosen(records, wanted)]
    obstacles = {each.target.name: why for each in given if (why := each.obstacle(unit))}
    if len(obstacles) == len(given):
        raise EmotionError("; ".join(f"{name!r} cannot be audited: {why}" for name, why in obstacles.items()))
    advice = Adviser(adviser, parts, engine) if adviser else None
    embeddings, places, figures = Embeddings(parts, engine), cells.places(parts), {}
    found: list[tuple[float, int, dict[str, Any]]] = []
    for labels in (each for each in given if each.target.name not in obstacles):
        target, folds = labels.target, audit_model.folds_of(labels.families)
        witnesses = audit_model.learned(embeddings.features(labels.rows), labels.truth, folds)
        witnesses += embeddings.by_names(target, labels.rows)
        verdict = audit_model.weighed(target.kind, witnesses, labels.truth, folds)
        figures[target.name] = metrics.score(target, labels.truth, _bounded(target, verdict.predicted), unit)
        verdict, advised = _advised(labels, witnesses, verdict, advice) if advice else (verdict, 0)
        figures[target.name] |= {"folds": len(folds), "advised": advised, "rare": labels.rare_classes()}
        found += _entries(labels, verdict)
    found.sort(key=lambda entry: (-entry[0], entry[1]))
    report = {
        "examples": len(places),
        "unit": unit,
        "skipped": records.skipped,
        "adviser": advice and {"model": advice.name, "terms": advice.terms},
        "not_audited": obstacles,
        "targets": figures,
        "labels": [places[row] | entry for _, row, entry in found],
    }
    return Audit(parts, report, [row for _, row, _ in found])


def _chosen(records: Records, wanted: Sequence[str]) -> list[Target]:
    """Unless they are asked for, A4Net's attributes are left out, and so are people's gender and age."""
    given = {target.name: target for target in targets.merged(records.targets)}
    if unknown := [name for name in wanted if name not in given]:
        raise EmotionError(f"expected --targets among the data's, {', '.join(given)}; got {', '.join(unknown)}")
    usual = [name for name in given if name not in (PRETEXT if records.people else ATTRIBUTES)]
    return [given[name] for name in dict.fromkeys(wanted or usual or given)]


def _advised(labels: _Labels, witnesses: list[np.ndarray], verdict: Verdict, adviser: Adviser) -> tuple[Verdict, int]:
    """Judges again, with the adviser as a witness, the rows that it never saw. Also says how many those are."""
    chosen = adviser.unseen[labels.rows]
    families = labels.families[chosen]
    if len(np.unique(families)) < _FEWEST_ROWS or (opinion := adviser.witness(labels.target)) is None:
        return verdict, 0
    witnesses = [witness[chosen] for witness in (*witnesses, opinion[labels.rows])]
    again = audit_model.weighed(labels.target.kind, witnesses, labels.truth[chosen], audit_model.folds_of(families))
    predicted, usual = verdict.predicted.copy(), verdict.usual.copy()
    predicted[chosen], usual[chosen] = again.predicted, again.usual
    return Verdict(predicted, usual), len(families)


def _bounded(target: Target, predicted: np.ndarray) -> np.ndarray:
    return predicted.clip(*target.bounds) if target.bounds else predicted


def _entries(labels: _Labels, verdict: Verdict) -> Iterator[tuple[float, int, dict[str, Any]]]:
    """Each label's surprise, row and cells."""
    target, truth, predicted = labels.target, labels.truth, _bounded(labels.target, verdict.predicted)
    surprises = audit_model.surprises(target.kind, truth, verdict)
    worst = np.nanmax(surprises, axis=1)
    doubts = special.expit(worst + special.logit(PRIOR_DOUBT))
    suggested = predicted
    if target.kind is Kind.MULTILABEL:
        suggested = (truth >= 0.5) ^ (surprises > _DISPUTED)
    for place, row in enumerate(labels.rows.tolist()):
        entry = {
            "target": target.name,
            "label": cells.value(target, truth[place]),
            "suggested": cells.value(target, suggested[place]),
            "doubt": round(float(doubts[place]), 4),
        }
        if target.kind is Kind.CLASS:
            scores = predicted[place, truth[place].argmax()], predicted[place].max()
            entry["label_score"], entry["suggested_score"] = (round(float(score), 4) for score in scores)
        yield float(worst[place]), row, entry
