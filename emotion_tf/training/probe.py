"""The paper's Table II: a new linear layer on a trained run's frozen, fused features."""

import functools

import keras
import numpy as np

from emotion_tf.backbones import weights
from emotion_tf.data import feeding
from emotion_tf.manifest import PICTURE, output_name
from emotion_tf.models import a4net, heads, stored
from emotion_tf.models.stored import ModelFolder
from emotion_tf.training import fitting, loop
from emotion_tf.training.plan import Plan
from emotion_tf.training.recipe import Recipe
from emotion_tf.vectors import Vectors

_EPOCHS, _BATCH_SIZE, _LEARNING_RATE = 30, 80, 2e-3
_CHUNK = 4096


def set_up(plan: Plan, labels: Vectors, recipe: Recipe) -> fitting.Task:
    base, targets, count = plan.base, plan.manifest.own_targets, plan.training_count
    assert base
    trunk = plan.origins[PICTURE].frozen()
    found = plan.features(trunk.network)
    schedule = fitting.schedule(recipe, plan.cluster.replicas, count, _BATCH_SIZE, _EPOCHS)
    with plan.cluster.strategy.scope():
        head = a4net.head(plan.manifest)
        # The new layers are the head's own, so training them here trains them there.
        new_layers = {output_name(index): heads.output_layer(head, index) for index in range(len(targets))}
        fusion = keras.Model(head.input, new_layers[output_name(0)].input)
        fused = keras.Input(fusion.output.shape[1:], name="fused")
        linear = keras.Model({"fused": fused}, {name: layer(fused) for name, layer in new_layers.items()})
        objective = fitting.objective(plan.manifest, targets, recipe)
        optimizer = fitting.optimizer(recipe, schedule, _LEARNING_RATE, linear, objective)
    _inherit(head, base, len(targets))

    units, inputs = fitting.Units(targets, labels), {name: found[name][:count] for name in head.input}
    rows = [fusion(fitting.cut(inputs, slice(start, start + _CHUNK))) for start in range(0, count, _CHUNK)]
    batches = functools.partial(feeding.from_memory, {"fused": np.concatenate(rows)}, units.labels, recipe.seed)
    problem = loop.Problem(linear, objective, optimizer, batches, schedule)
    return fitting.Task(problem, head, units, lambda: fitting.cut(found, slice(count, None)), lambda: trunk.files)


def _inherit(head: keras.Model, base: ModelFolder, new_outputs: int) -> None:
    """Copies all but the base's own output layers. The branches' outputs move up behind the new ones."""
    tensors, old_outputs = base.tensors(stored.HEAD_WEIGHTS), len(base.manifest.own_targets)
    inherited = {name: value for name, value in tensors.items() if not name.startswith("output")}
    for branch in range(len(base.manifest.attributes)):
        for part in range(2):
            old, new = (f"{output_name(first + branch)}_layer/{part}" for first in (old_outputs, new_outputs))
            inherited[new] = tensors[old]
    fresh = {name: value for name, value in weights.tensors_of(head).items() if name.startswith("output")}
    weights.restore(head, fresh | inherited)
