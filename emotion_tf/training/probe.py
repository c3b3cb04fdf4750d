"""The paper's Table II: a new linear layer on a trained run's frozen, fused features."""

import keras

from emotion_tf import manifest
from emotion_tf.backbones import weights
from emotion_tf.manifest import ModelFolder, output_name
from emotion_tf.models import a4net, saved
from emotion_tf.store import Vectors
from emotion_tf.training import fitting, loop
from emotion_tf.training.plan import Plan
from emotion_tf.training.recipe import Recipe

_EPOCHS, _BATCH_SIZE, _LEARNING_RATE = 30, 80, 2e-3


def train(plan: Plan, labels: Vectors, recipe: Recipe) -> fitting.Trained:
    base, targets, count = plan.base, plan.manifest.own_targets, plan.training_count
    assert base
    found = plan.features(saved.trunk(base), base.manifest.framing, recipe.engine)
    keras.utils.set_random_seed(recipe.seed)
    head = a4net.head({name: column.shape[1] for name, column in found.items()}, plan.manifest)
    _inherit(head, base, len(targets))

    # The new layers are the head's own, so training them here trains them there.
    new_layers = {output_name(index): a4net.output_layer(head, index) for index in range(len(targets))}
    fusion = keras.Model(head.input, new_layers[output_name(0)].input)
    fused = fusion.predict({name: found[name][:count] for name in head.input}, batch_size=1024, verbose=0)
    features_in = keras.Input(fused.shape[1:], name="fused")
    linear = keras.Model({"fused": features_in}, {name: layer(features_in) for name, layer in new_layers.items()})

    units, objective = (
        fitting.Units(targets, fitting.cut(labels, slice(count))),
        fitting.objective(plan.manifest, targets, recipe),
    )
    schedule = fitting.schedule(recipe, count, _BATCH_SIZE, _EPOCHS)
    batches = fitting.feature_batches({"fused": fused}, units.labels, schedule.batch_size, recipe.seed)
    losses = loop.fit(linear, objective, fitting.optimizer(recipe, schedule, _LEARNING_RATE), batches, schedule)
    units.restore(head)
    trunk_files = {
        name: base.read(name) for name in (manifest.TRUNK_WEIGHTS, manifest.TRUNK_CONFIG) if name in base.checksums
    }
    return fitting.Trained(head, fitting.cut(found, slice(count, None)), losses, objective.report(), trunk_files)


def _inherit(head: keras.Model, base: ModelFolder, new_outputs: int) -> None:
    """Copies all but the base's own output layers. The branches' outputs move up behind the new ones."""
    tensors, old_outputs = base.tensors(manifest.HEAD_WEIGHTS), len(base.manifest.own_targets)
    inherited = {name: value for name, value in tensors.items() if not name.startswith("output")}
    for branch in range(len(base.manifest.branches)):
        for part in range(2):
            old, new = (f"{output_name(first + branch)}_layer/{part}" for first in (old_outputs, new_outputs))
            inherited[new] = tensors[old]
    fresh = {name: value for name, value in weights.tensors_of(head).items() if name.startswith("output")}
    weights.restore(head, fresh | inherited)
