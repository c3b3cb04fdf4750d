"""Trains A4Net's head on a frozen trunk's features."""

import functools

import keras
import numpy as np

from emotion_tf import vectors
from emotion_tf.backbones.spec import TextTower
from emotion_tf.data import attributes, feeding
from emotion_tf.engines import words
from emotion_tf.labels import ATTRIBUTES, EARLY_ATTRIBUTES, LATE_ATTRIBUTES, Kind, Target
from emotion_tf.manifest import PICTURE, Architecture, Manifest
from emotion_tf.models import a4net, heads
from emotion_tf.training import loop
from emotion_tf.training.losses import Objective
from emotion_tf.training.optimisation import Pace
from emotion_tf.training.passes import Passes
from emotion_tf.training.plan import Plan
from emotion_tf.training.tasks import a4net_task
from emotion_tf.training.tasks.task import BACKBONE_FLAGS, Setup
from emotion_tf.training.units import Units
from emotion_tf.vectors import Vectors

# The settings below were chosen on FI's val split, from 200 and 11,000 labels, and across OASIS's themes.
PACE = Pace(epochs=15, batch_size=256, learning_rate=1e-3, min_steps=200)
# What a cosine of 1 with a class's name is worth in logits. Several classes at once need less certainty.
_NAME_LOGITS = {Kind.CLASS: 70.0, Kind.MULTILABEL: 30.0}
# Precisions of Gaussian priors. They are divided among the pictures, so more labels move the weights further.
_OUTPUT_PRIOR = {Kind.CLASS: 600.0, Kind.MULTILABEL: 400.0, Kind.NUMBER: 450.0}
_MEASURED_PRIOR = 60.0
_BRANCH_PRIOR = 100.0
_FUSION_PRIOR = 1000.0
# A dense branch can learn a few pictures by heart, so its fusion weight starts at a half only with this many.
_HALF_TRUST = 3000


class A4NetHead(a4net_task.A4NetTask):
    trains = "A4Net's head on a frozen backbone, from whole pictures"
    takes = (*BACKBONE_FLAGS, "hidden_layer")
    architecture, pace = Architecture.A4NET_ADAPTED, PACE

    def set_up(self, plan: Plan, passes: Passes, labels: Vectors) -> Setup:
        manifest, count, trunk = plan.manifest, plan.material.training_count, plan.origins[PICTURE].frozen()
        found, schedule = passes.frozen(trunk.network, manifest.picture.framing), self.schedule(plan, passes)
        training, held_out = vectors.rows_of(found, slice(count)), vectors.rows_of(found, slice(count, None))

        keras.utils.set_random_seed(self.recipe.seed)  # Again, since a cold cache has built a trunk meanwhile.
        with passes.cluster.strategy.scope():
            head = a4net.head(manifest.with_widths({name: column.shape[1] for name, column in found.items()}))
            objective = a4net_task.objective(manifest, manifest.targets, self.recipe)
            optimizer = self.optimizer(schedule, head, objective)
        magnification = {name: heads.measure_input(head, name, training[name])[0] for name in head.input}["pooled"]
        for index, target in enumerate(manifest.targets):
            layer = heads.output_layer(head, index)
            _start(layer, target, labels[target.name], trunk.text, training["pooled"], magnification)
            prior = _MEASURED_PRIOR if target.name in EARLY_ATTRIBUTES else _OUTPUT_PRIOR[target.kind]
            objective.anchor(layer.kernel, prior / count)
        _restrain_branches(head, manifest, objective, count)

        units, inputs = Units(manifest.targets, labels), {name: training[name] for name in head.input}
        batches = functools.partial(feeding.from_memory, inputs, units.labels, self.recipe.seed)
        problem = loop.Problem(head, objective, optimizer, batches, schedule)
        return Setup(problem, head, units, lambda: held_out, lambda: trunk.files)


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
        bias = np.log((np.nansum(labels, axis=0) + 1) / (np.nansum(1 - labels, axis=0) + 1))
    layer.set_weights([kernel, bias])


def _restrain_branches(head: keras.Model, manifest: Manifest, objective: Objective, count: int) -> None:
    for name in manifest.head.branches:
        early, gain = name in EARLY_ATTRIBUTES, a4net.fusion_weight(head, name)
        # An early branch's vector is not zero at first, and would blur what the class names predict.
        gain.assign(0.0 if early else count / (count + _HALF_TRUST))
        objective.anchor(gain, _FUSION_PRIOR / count)
        for part in ("vector",) if early else ("hidden", "vector"):
            objective.anchor(head.get_layer(f"{name}_{part}").kernel, _BRANCH_PRIOR / count, to_zero=True)
