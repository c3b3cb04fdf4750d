"""Scores a saved model on labelled pictures that it has not seen."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emotion_tf import labels, manifest
from emotion_tf.data import features, rows, targets
from emotion_tf.data.records import Records
from emotion_tf.data.rows import Rows
from emotion_tf.engines.head import HeadRunner
from emotion_tf.errors import EmotionError
from emotion_tf.evaluation import cells, metrics
from emotion_tf.inference import formats
from emotion_tf.labels import Kind, Target
from emotion_tf.models import saved, stored
from emotion_tf.system.progress import log
from emotion_tf.tfrecords import splits
from emotion_tf.vectors import Vectors

ALL = "all"


def evaluate(
    model: stored.ModelFolder,
    records: Records,
    split: str | None = None,
    engine: str = "auto",
    table: Path | None = None,
) -> dict[str, Any]:
    """The report that docs/training.md describes. `table` is a CSV file to write, with a row for each example."""
    if model.manifest.head.is_mbn and not records.people:
        raise EmotionError("this model reads people, so it needs data with a box for each, such as EMOTIC")
    pairs, unit = _shared_targets(model.manifest, records), "people" if records.people else "pictures"
    seen = model.tensors(stored.SEEN_PICTURES)
    chosen, parts = _choose(records, split, seen)
    pairs = [
        (theirs, targets.with_groups(ours, [theirs]) if ours.kind is Kind.CLASS else ours) for theirs, ours in pairs
    ]
    truth = {
        ours.name: np.concatenate([part.labels_as(theirs, ours, targets.offered_all(theirs, ())) for part in parts])
        for theirs, ours in pairs
    }

    pictures, outputs = rows.pictures_of(parts), predictions(model, parts, engine)
    figures = {ours.name: _figures(theirs, ours, truth[ours.name], outputs[ours.name], unit) for theirs, ours in pairs}
    if table:
        cells.save(_table(model.manifest, parts, [ours for _, ours in pairs], truth, outputs), table)
    for theirs, ours in pairs:
        if agreement := _agreement(parts, theirs.name):
            figures[ours.name]["raters"] = agreement
    report = {
        "model": str(model.path),
        "split": chosen,
        "examples": len(pictures),
        "unit": unit,
        "left_out_as_seen": sum(len(part.kept) - len(part) for part in parts),
        "overlap": {use: int(np.isin(pictures, digests).sum()) for use, digests in sorted(seen.items())},
        "skipped": records.skipped,
        "targets": figures,
    }
    if model.manifest.head.is_mbn:
        report["with_a_face"] = int(rows.has_face(parts).sum())
    ratings = [figures.get(name, {}) for name in labels.DIMENSIONS]
    if all(each.get("mae") is not None for each in ratings):
        mae, floor = np.mean([(each["mae"], each["floor"]["mae"]) for each in ratings], axis=0).tolist()
        report["vad"] = {"mae": mae, "floor": {"mae": floor}}
    return report


def predictions(model: stored.ModelFolder, parts: Sequence[Rows], engine: str) -> Vectors:
    """Each of the model's targets' probabilities or number, for every kept row."""

    def of_view(view: str) -> Vectors:
        return features.of_rows(parts, saved.trunk(model, view), model.manifest.trunks[view].framing, engine, view)

    head, found = HeadRunner(model), features.for_head(model.manifest, parts, of_view)
    outputs = [head({name: column[row] for name, column in found.items()}) for row in range(sum(map(len, parts)))]
    return {name: np.stack([output[name] for output in outputs]) for name in outputs[0]}


def _table(
    model: manifest.Manifest, parts: Sequence[Rows], scored: Sequence[Target], truth: Vectors, outputs: Vectors
) -> list[dict[str, Any]]:
    """The main target's columns are `label`, `answer` and `scores.<class>`. Any other's begin with its name."""
    table = cells.places(parts)
    for number, target in enumerate(sorted(scored, key=lambda target: target.name != model.main)):
        given, answers, named = truth[target.name], outputs[target.name], target
        if target.kind is Kind.CLASS and not (blank := np.isnan(given).all(axis=1)).all():
            # As the figures count it: among the answers that the labellers had.
            shares = target.shares(given)
            offered = np.where(np.expand_dims(blank, 1), np.where(np.isnan(shares).all(axis=0), np.nan, 0), shares)
            named, given, answers = metrics.as_answers(target, offered, answers)
            given[blank] = np.nan
        elif target.kind is Kind.MULTILABEL:
            answers = answers >= np.array(model.thresholds.get(target.name, 0.5))
        for row, label, answer, scores in zip(table, given, answers, outputs[target.name].round(4), strict=True):
            own = {"label": cells.value(named, label), "answer": cells.value(named, answer)}
            own |= {f"scores.{name}": float(score) for name, score in zip(target.classes, scores, strict=False)}
            row.update(formats.flatten(own, f"{target.name}." if number else ""))
    return table


def _figures(theirs: Target, ours: Target, truth: np.ndarray, predicted: np.ndarray, unit: str) -> dict[str, Any]:
    figures = metrics.score(ours, truth, predicted, unit)
    if ours.name in labels.DIMENSIONS and theirs.bounds != ours.bounds:
        # A correlation holds across scales, but an error does not.
        log.warning("No errors for %s: --rating_scale must be given for both the model and the data.", ours.name)
        figures |= {"mae": None, "mse": None}
    return figures


def _agreement(parts: Sequence[Rows], name: str) -> dict[str, float]:
    """The raters', over the splits that were scored."""
    known = [
        (own, len(part))
        for part in parts
        if len(part) and (own := part.records.agreement.get(part.split, {}).get(name))
    ]
    names = [figure for figure in known[0][0] if all(figure in own for own, _ in known)] if known else []
    return {n: float(np.average([own[n] for own, _ in known], weights=[size for _, size in known])) for n in names}


def _shared_targets(model: manifest.Manifest, records: Records) -> Sequence[tuple[Target, Target]]:
    """Pairs of the data's target and the model's."""
    ours = {target.name: target for target in model.targets}
    pairs = [(theirs, ours[theirs.name]) for theirs in records.targets if theirs.name in ours]
    if model.main and all(target.name != model.main for _, target in pairs):
        # Class folders and a table's column may hold the same classes under different names.
        main = ours[model.main]
        alike = [t for t in records.targets if t.name not in ours and t.kind is main.kind and _fits(t, main)]
        pairs += [(theirs, main) for theirs in alike[:1]]
    if not pairs:
        raise EmotionError(f"the data labels {_names(records.targets)}, but the model predicts {_names(model.targets)}")
    return pairs


def _fits(theirs: Target, ours: Target) -> bool:
    known = set(map(labels.fold, ours.classes))
    return all(labels.fold(member) in known for name in theirs.classes for member in theirs.members(name))


def _names(listed: Sequence[Target]) -> str:
    return ", ".join(f"{t.name} ({', '.join(t.classes[:8])})" if t.kind is not Kind.NUMBER else t.name for t in listed)


def _choose(records: Records, split: str | None, seen: dict[str, np.ndarray]) -> tuple[str, list[Rows]]:
    if split is None and records.official:
        split = next((name for name in (splits.TEST, splits.VAL) if name in records.sizes), None)
    if split not in (None, ALL):
        if (name := splits.split_named(split)) not in records.sizes:
            raise EmotionError(f"expected one of the splits {', '.join(records.sizes)} or {ALL}; got {split!r}")
        return name, [Rows.of(records, name)]
    parts = [Rows.of(records, name) for name in records.sizes]
    if split == ALL:
        return ALL, parts
    # Without a split of the source's own, whatever the model never saw is held out.
    for name, uses in (("unseen", ("training", "calibration")), ("calibration", ("training",))):
        used = np.concatenate([seen[use] for use in uses])
        held_out = [part.where(~np.isin(part.pictures, used)) for part in parts]
        if any(map(len, held_out)):
            return name, held_out
    raise EmotionError(
        f"all {sum(map(len, parts))} pictures overlap with the model's training pictures, so none is held out. "
        f"--split={ALL} scores them all the same"
    )
