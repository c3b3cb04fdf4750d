"""Trains A4Net's head on a frozen trunk's features."""

import math
from collections.abc import Mapping

import keras
import numpy as np
import tensorflow as tf

from emotion_tf.backbones.registry import TextTower
from emotion_tf.data import attributes
from emotion_tf.engines import words
from emotion_tf.labels import ATTRIBUTES, Kind, Target
from emotion_tf.manifest import Manifest
from emotion_tf.models import a4net
from emotion_tf.store import Vectors
from emotion_tf.training import loop
from emotion_tf.training.losses import Objective
from emotion_tf.training.recipe import Recipe

# The settings below were chosen on FI's val split, from 200 and 11,000 labels, and across OASIS's themes.
_EPOCHS, _MIN_STEPS = 15, 200
# What a cosine of 1 with a class's name is worth in logits. Several classes at once need less certainty.
_NAME_LOGITS = {Kind.CLASS: 70.0, Kind.MULTILABEL: 30.0}
# Precisions of Gaussian priors. They are divided among the pictures, so more labels move the weights further.
_OUTPUT_PRIOR = {Kind.CLASS: 400.0, Kind.MULTILABEL: 400.0, Kind.NUMBER: 1200.0}
_BRANCH_PRIOR = 100.0
_FUSION_PRIOR = 10.0
# Half the squared error of a standardised number is its log-likelihood.
_NUMBER_WEIGHT = 0.5


def train_head(
    manifest: Manifest, features: Vectors, labels: Mapping[str, np.ndarray], text: TextTower | None, recipe: Recipe
) -> tuple[keras.Model, list[dict[str, float]]]:
    """The trained head, whose numbers are in the labels' own units, and its losses by epoch."""
    count = len(features["pooled"])
    head = a4net.head({name: column.shape[1] for name, column in features.items()}, manifest.targets, manifest.branches)
    embedding_scale = {name: _standardise(head, name, features[name]) for name in head.input}["pooled"]
    objective = Objective(manifest.targets, _fixed_weights(manifest, recipe))
    units, encoded = {}, {}
    for index, target in enumerate(manifest.targets):
        layer, values = a4net.output_layer(head, index), labels[target.name]
        if target.kind is Kind.NUMBER:
            mean, spread = units[index] = np.nanmean(values, dtype=float), np.nanstd(values, dtype=float) or 1.0
            values = (values - mean) / spread
        _start(layer, target, values, text, features["pooled"], embedding_scale)
        objective.anchor(
            layer.kernel, _OUTPUT_PRIOR[target.kind] / count * (0.05 if target.name in a4net.EARLY_BRANCHES else 1)
        )
        encoded[a4net.output_name(index)] = values.astype(np.float32)
    _restrain_branches(head, manifest, objective, count)

    batch_size = min(recipe.batch_size, count)
    steps_per_epoch = math.ceil(count / batch_size)
    epochs = recipe.epochs or max(_EPOCHS, math.ceil(_MIN_STEPS / steps_per_epoch))
    schedule = loop.Schedule(epochs, steps_per_epoch, batch_size)
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(recipe.learning_rate, schedule.steps))
    batches = _batches({name: features[name] for name in head.input}, encoded, batch_size, recipe.seed)
    history = loop.fit(head, objective, optimizer, batches, schedule)
    for index, (mean, spread) in units.items():
        a4net.rescale_output(head, index, spread, mean)
    return head, history


def _standardise(head: keras.Model, name: str, features: np.ndarray) -> float:
    """Sets the head's centre and scale for one input. Returns how much it magnifies a unit vector."""
    normalised = head.get_layer(f"{name}_norm")(features).numpy()
    centre = normalised.mean(axis=0)
    scale = 1 / max(float((normalised - centre).std()), 0.05)
    head.get_layer(f"{name}_centre").offset.assign(-centre)
    head.get_layer(f"{name}_scale").gain.assign(scale)
    return scale * math.sqrt(features.shape[1])


def _fixed_weights(manifest: Manifest, recipe: Recipe) -> dict[str, float]:
    own = (target for target in manifest.targets if target.name not in manifest.branches)
    weights = {target.name: _NUMBER_WEIGHT if target.kind is Kind.NUMBER else 1.0 for target in own}
    by_flag = dict(zip(ATTRIBUTES, recipe.loss_weights or (), strict=False))
    return weights | {name: weight for name, weight in by_flag.items() if name in manifest.branches}


def _start(
    layer: keras.layers.Dense,
    target: Target,
    labels: np.ndarray,
    text: TextTower | None,
    pooled: np.ndarray,
    scale: float,
) -> None:
    """Starts an output from what its class names predict, or from nothing."""
    kernel, bias = np.zeros(layer.kernel.shape), np.zeros(layer.bias.shape)
    if text and target == ATTRIBUTES.get(target.name) and target.name in attributes.MODEL_LABELLED:
        directions, offsets = attributes.ZeroShotLabeller(text).linear_form(target.name)
        kernel = text.logit_scale * directions.T / scale
        bias = text.logit_scale * (directions @ words.unit(pooled).mean(axis=0) + offsets)
        bias -= bias.mean()
    elif text and target.classes:
        kernel = _NAME_LOGITS[target.kind] * words.embed_names(text, target.classes).T / scale
    if target.kind is Kind.MULTILABEL:
        bias = np.log(((labels == 1).sum(axis=0) + 1) / ((labels == 0).sum(axis=0) + 1))
    layer.set_weights([kernel, bias])


def _restrain_branches(head: keras.Model, manifest: Manifest, objective: Objective, count: int) -> None:
    for name in manifest.branches:
        gain = head.get_layer(f"{name}_fusion").gain
        if name in a4net.EARLY_BRANCHES:
            gain.assign(0.0)  # Its vector is not zero at first, and would blur the class names' start.
        else:
            for part in ("hidden", "vector"):
                objective.anchor(head.get_layer(f"{name}_{part}").kernel, _BRANCH_PRIOR / count, to_zero=True)
        objective.anchor(gain, _FUSION_PRIOR / count)


def _batches(features: Vectors, labels: Vectors, batch_size: int, seed: int) -> tf.data.Dataset:
    tables = tf.nest.map_structure(tf.constant, (features, labels))
    count = len(features["pooled"])
    order = tf.data.Dataset.range(count).shuffle(count, seed).repeat().batch(batch_size, drop_remainder=True)
    return order.map(lambda rows: tf.nest.map_structure(lambda table: tf.gather(table, rows), tables)).prefetch(2)
