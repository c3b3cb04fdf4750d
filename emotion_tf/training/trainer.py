"""From records to a run's folder."""

import dataclasses
import importlib.metadata
import json
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import safetensors.numpy

import emotion_tf
from emotion_tf import manifest
from emotion_tf.backbones import registry, weights
from emotion_tf.data import attributes, features, rows
from emotion_tf.data.records import Records
from emotion_tf.engines import lowering, selection
from emotion_tf.labels import Kind
from emotion_tf.models import a4net
from emotion_tf.progress import log
from emotion_tf.store import Vectors
from emotion_tf.training import calibration, frozen, metrics, plan
from emotion_tf.training.recipe import Recipe

_RECORDED_LIBRARIES = ("tensorflow", "keras", "onnxruntime", "pillow")


def train(sets: Sequence[Records], run: Path, recipe: Recipe) -> manifest.ModelFolder:
    backbone = registry.find(recipe.backbone)
    planned = plan.make(sets, recipe, backbone)
    parts, count = planned.training + planned.calibration, sum(map(len, planned.training))
    engine = selection.engine_for(backbone.trunk, recipe.engine)
    found = features.extract(rows.encoded_pictures(parts), sum(map(len, parts)), engine, backbone.framing)
    if backbone.text and set(planned.self_labelled) & set(attributes.MODEL_LABELLED):
        found |= attributes.ZeroShotLabeller(backbone.text)(found["pooled"])
    labels = {
        target.name: found[target.name] if target.name in planned.self_labelled else rows.labels_of(parts, target)
        for target in planned.manifest.targets
    }

    keras.utils.set_random_seed(recipe.seed)
    training, held_out = slice(count), slice(count, None)
    head, history = frozen.train_head(
        planned.manifest, _cut(found, training), _cut(labels, training), backbone.text, recipe
    )
    thresholds, figures = _calibrate(head, planned.manifest, _cut(found, held_out), _cut(labels, held_out))

    names = {a4net.output_name(index): target.name for index, target in enumerate(planned.manifest.targets)}
    record = {
        "recipe": dataclasses.asdict(recipe),
        "data": [{"fingerprint": records.fingerprint, "sizes": records.sizes} for records in sets],
        "labelled_by_emotion_tf": planned.self_labelled,
        "versions": {"emotion-tf": emotion_tf.__version__}
        | {name: importlib.metadata.version(name) for name in _RECORDED_LIBRARIES},
        "final_losses": {names[output]: loss for output, loss in history[-1].items()},
        "calibration_pictures": figures,
    }
    seen = {"training": planned.training, "calibration": planned.calibration}
    files = {
        manifest.HEAD_WEIGHTS: safetensors.numpy.save(weights.tensors_of(head)),
        manifest.HEAD_GRAPH: lowering.lower(head, weightless=True),
        manifest.SEEN_PICTURES: safetensors.numpy.save(
            {use: np.unique(rows.pictures_of(p)) for use, p in seen.items()}
        ),
        manifest.TRAINING_RECORD: json.dumps(record, indent=1).encode(),
    }
    return manifest.ModelFolder.write(run, dataclasses.replace(planned.manifest, thresholds=thresholds), files)


def _cut(columns: Vectors, part: slice) -> Vectors:
    return {name: column[part] for name, column in columns.items()}


def _calibrate(
    head: keras.Model, model: manifest.Manifest, found: Vectors, labels: Vectors
) -> tuple[dict[str, list[float]], dict[str, str]]:
    """Folds calibration into the head. Returns multi-label thresholds, and a line of figures for each target."""
    outputs = head({name: found[name] for name in head.input}) if len(found["pooled"]) else {}
    thresholds, figures = {}, {}
    for index, target in enumerate(model.targets):
        truth = labels[target.name]
        logits = np.asarray(outputs.get(a4net.output_name(index), np.empty((0, target.output_width))))
        is_own = target.name not in model.branches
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
