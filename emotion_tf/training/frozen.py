"""Trains A4Net's head on a frozen trunk's features."""

import math

import keras
import numpy as np

from emotion_tf.backbones import registry
from emotion_tf.backbones.spec import Network, Request, TextTower
from emotion_tf.data import attributes
from emotion_tf.engines import words
from emotion_tf.labels import ATTRIBUTES, EARLY_ATTRIBUTES, LATE_ATTRIBUTES, Kind, Target
from emotion_tf.manifest import Manifest, checksums_of
from emotion_tf.models import a4net, saved
from emotion_tf.store import Vectors
from emotion_tf.training import fitting, loop
from emotion_tf.training.losses import Objective
from emotion_tf.training.plan import Plan
from emotion_tf.training.recipe import Recipe

# The settings below were chosen on FI's val split, from 200 and 11,000 labels, and across OASIS's themes.
_EPOCHS, _MIN_STEPS, _BATCH_SIZE, _LEARNING_RATE = 15, 200, 256, 1e-3
# What a cosine of 1 with a class's name is worth in logits. Several classes at once need less certainty.
_NAME_LOGITS = {Kind.CLASS: 70.0, Kind.MULTILABEL: 30.0}
# Precisions of Gaussian priors. They are divided among the pictures, so more labels move the weights further.
_OUTPUT_PRIOR = {Kind.CLASS: 600.0, Kind.MULTILABEL: 400.0, Kind.NUMBER: 450.0}
_MEASURED_PRIOR = 60.0
_BRANCH_PRIOR = 100.0
_FUSION_PRIOR = 1000.0
# A dense branch can learn a few pictures by heart, so its fusion weight starts at a half only with this many.
_HALF_TRUST = 3000


def train(plan: Plan, labels: Vectors, recipe: Recipe) -> fitting.Trained:
    manifest, backbone = plan.manifest, registry.find(recipe.backbone)
    if backbone.files and not recipe.weights:
        network, trunk_files, text = registry.pinned_trunk(recipe.backbone, manifest.framing.size), {}, backbone.text
    else:
        trunk = backbone.build(Request(manifest.framing.size, weights=recipe.weights))
        trunk_files, text = saved.trunk_files(recipe.backbone, trunk), None
        network = Network(saved.trunk_identity(recipe.backbone, checksums_of(trunk_files)), lambda: trunk)
    found = plan.features(network, manifest.framing, recipe.engine)
    count = plan.training_count
    training, labels = fitting.cut(found, slice(count)), fitting.cut(labels, slice(count))

    keras.utils.set_random_seed(recipe.seed)
    head = a4net.head({name: column.shape[1] for name, column in found.items()}, manifest)
    magnification = {name: _standardise(head, name, training[name]) for name in head.input}["pooled"]
    objective, units = fitting.objective(manifest, manifest.targets, recipe), fitting.Units(manifest.targets, labels)
    for index, target in enumerate(manifest.targets):
        layer = a4net.output_layer(head, index)
        _start(layer, target, labels[target.name], text, training["pooled"], magnification)
        prior = _MEASURED_PRIOR if target.name in EARLY_ATTRIBUTES else _OUTPUT_PRIOR[target.kind]
        objective.anchor(layer.kernel, prior / count)
    _restrain_branches(head, manifest, objective, count)

    schedule = fitting.schedule(recipe, count, _BATCH_SIZE, _EPOCHS, _MIN_STEPS)
    inputs = {name: training[name] for name in head.input}
    batches = fitting.feature_batches(inputs, units.labels, schedule.batch_size, recipe.seed)
    losses = loop.fit(head, objective, fitting.optimizer(recipe, schedule, _LEARNING_RATE), batches, schedule)
    units.restore(head)
    return fitting.Trained(head, fitting.cut(found, slice(count, None)), losses, objective.report(), trunk_files)


def _standardise(head: keras.Model, name: str, rows: np.ndarray) -> float:
    """Sets the head's centre and scale for one input. Returns how much it magnifies a unit vector."""
    normalised = head.get_layer(f"{name}_norm")(rows).numpy()
    centre = normalised.mean(axis=0)
    scale = 1 / max(float((normalised - centre).std()), 0.05)
    head.get_layer(f"{name}_centre").offset.assign(-centre)
    head.get_layer(f"{name}_scale").gain.assign(scale)
    return scale * math.sqrt(rows.shape[1])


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
    if text and target == ATTRIBUTES.get(target.name) and target.name in LATE_ATTRIBUTES:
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
        early, gain = name in EARLY_ATTRIBUTES, a4net.fusion_weight(head, name)
        # An early branch's vector is not zero at first, and would blur what the class names predict.
        gain.assign(0.0 if early else count / (count + _HALF_TRUST))
        objective.anchor(gain, _FUSION_PRIOR / count)
        for part in ("vector",) if early else ("hidden", "vector"):
            objective.anchor(head.get_layer(f"{name}_{part}").kernel, _BRANCH_PRIOR / count, to_zero=True)
