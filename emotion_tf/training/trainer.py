"""From records to a run's folder."""

import dataclasses
import importlib.metadata
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

import emotion_tf
from emotion_tf import manifest
from emotion_tf.backbones import registry, weights
from emotion_tf.data import attributes, rows
from emotion_tf.data.records import Records
from emotion_tf.engines import lowering
from emotion_tf.labels import LATE_ATTRIBUTES, Kind
from emotion_tf.manifest import Manifest, ModelFolder, output_name
from emotion_tf.models import a4net
from emotion_tf.progress import log
from emotion_tf.store import Vectors
from emotion_tf.training import calibration, fine_tuning, fitting, frozen, metrics, plan, probe
from emotion_tf.training.recipe import Recipe

_RECORDED_LIBRARIES = ("tensorflow", "keras", "onnxruntime", "pillow")


def train(sets: Sequence[Records], run: Path, recipe: Recipe) -> ModelFolder:
    planned = plan.make(sets, recipe)
    labels = _labels(planned, recipe.engine)
    way = probe if recipe.probe else fine_tuning if recipe.trains_trunk else frozen
    trained = way.train(planned, labels, recipe)
    thresholds, figures = _calibrate(
        trained, planned.manifest, fitting.cut(labels, slice(planned.training_count, None))
    )

    record = _record(sets, recipe, planned, trained) | {"calibration_pictures": figures}
    files = {
        **trained.trunk_files,
        manifest.HEAD_WEIGHTS: safetensors.numpy.save(_compact(weights.tensors_of(trained.head))),
        manifest.HEAD_GRAPH: lowering.lower(trained.head, weightless=True),
        manifest.SEEN_PICTURES: safetensors.numpy.save(planned.seen_pictures()),
        manifest.TRAINING_RECORD: json.dumps(record, indent=1).encode(),
    }
    return ModelFolder.write(run, dataclasses.replace(planned.manifest, thresholds=thresholds), files)


def _labels(planned: plan.Plan, engine: str) -> Vectors:
    """Each target's labels, for the training rows and then the calibration rows."""
    labels = {target.name: rows.labels_of(planned.rows, target) for target in planned.manifest.targets}
    if planned.self_labelled:
        labeller = registry.find(registry.DEFAULT)
        found = planned.features(registry.pinned_trunk(), labeller.framing, engine)
        if labeller.text and set(planned.self_labelled) & set(LATE_ATTRIBUTES):
            found = found | attributes.ZeroShotLabeller(labeller.text)(found["pooled"])
        labels |= {name: found[name] for name in planned.self_labelled}
    return labels


def _compact(tensors: Vectors) -> Vectors:
    """Halves the head's size on disk. The output layers, which carry the labels' units, stay in float32."""
    return {
        name: value.astype(np.float16) if value.ndim == 2 and not name.startswith("output") else value
        for name, value in tensors.items()
    }


def _record(sets: Sequence[Records], recipe: Recipe, planned: plan.Plan, trained: fitting.Trained) -> dict[str, Any]:
    names = {output_name(index): target.name for index, target in enumerate(planned.manifest.targets)}
    versions = {name: importlib.metadata.version(name) for name in _RECORDED_LIBRARIES}
    return {
        "recipe": dataclasses.asdict(recipe),
        "data": [{"fingerprint": records.fingerprint, "sizes": records.sizes} for records in sets],
        "labelled_by_emotion_tf": planned.self_labelled,
        "versions": {"emotion-tf": emotion_tf.__version__, **versions},
        "losses_by_epoch": {
            names[output]: [round(e[output], 5) for e in trained.losses] for output in trained.losses[0]
        },
        "loss_weights": trained.loss_weights,
        "fusion_weights": {name: float(a4net.fusion_weight(trained.head, name)) for name in planned.manifest.branches},
    }


def _calibrate(
    trained: fitting.Trained, model: Manifest, labels: Vectors
) -> tuple[dict[str, list[float]], dict[str, str]]:
    """Folds calibration into the head. Returns multi-label thresholds, and a line of figures for each target."""
    head, found = trained.head, trained.held_out
    outputs = head({name: found[name] for name in head.input}) if len(found.get("pooled", ())) else {}
    thresholds, figures = {}, {}
    for index, target in enumerate(model.targets):
        truth, is_own = labels[target.name], target.name not in model.branches
        logits = np.asarray(outputs.get(output_name(index), np.empty((0, target.output_width))))
        if is_own and target.kind is not Kind.NUMBER:
            if np.isnan(truth).all():
                log.warning("No held-out picture has a label for %r, so its scores are not calibrated.", target.name)
            scale, shift = calibration.fit(target, truth, logits)
            a4net.rescale_output(head, index, scale, shift)
            logits = logits * scale + shift
        predictions = target.activate(logits)
        if target.kind is Kind.MULTILABEL:
            thresholds[target.name] = calibration.thresholds(truth, predictions)
        if not np.isnan(truth).all():
            figures[target.name] = metrics.headline(metrics.score(target, truth, predictions))
            if is_own:
                log.info("On the calibration pictures, %s: %s", target.name, figures[target.name])
    return thresholds, figures
