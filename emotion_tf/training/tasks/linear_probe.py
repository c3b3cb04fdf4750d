"""The paper's Table II: a new linear layer on a trained run's frozen, fused features."""

import functools

import keras
import numpy as np

from emotion_tf import vectors
from emotion_tf.backbones import weights
from emotion_tf.data import feeding
from emotion_tf.errors import EmotionError
from emotion_tf.labels import PRETEXT
from emotion_tf.manifest import PICTURE, output_name
from emotion_tf.models import a4net, heads, stored
from emotion_tf.models.stored import ModelFolder
from emotion_tf.training import loop, origins
from emotion_tf.training.material import Material
from emotion_tf.training.optimisation import Pace
from emotion_tf.training.passes import Passes
from emotion_tf.training.plan import Plan
from emotion_tf.training.tasks import a4net_task
from emotion_tf.training.tasks.task import Setup, Task
from emotion_tf.training.units import Units
from emotion_tf.vectors import Vectors

_CHUNK = 4096


class LinearProbe(Task):
    trains = "a linear layer on another run's network"
    takes = ("probe",)
    pace = Pace(epochs=30, batch_size=80, learning_rate=2e-3)

    @functools.cached_property
    def _base(self) -> ModelFolder:
        if not self.recipe.probe:
            raise EmotionError(f"this trains {self.trains}: name that run in --probe")
        return ModelFolder.open(self.recipe.probe)

    def plan(self, material: Material) -> Plan:
        base, own = self._base.manifest, material.own_targets(self.recipe)
        if base.head.is_mbn:
            raise EmotionError("--probe takes a model of whole pictures; give a people model's run as --body")
        if material.of_people and own[0].name in PRETEXT:
            raise EmotionError("gender and age are a task for pre-training the body branch, not for a probe")
        if clash := {target.name for target in own} & {target.name for target in base.attributes}:
            raise EmotionError(f"{min(clash)!r} is one of that run's branches: rename the column")
        origin = origins.TrunkOrigin(PICTURE, base.picture, run=(self._base, PICTURE))
        return Plan.of(material, [origin], base.head, [*own, *base.attributes], self.recipe.terms)

    def set_up(self, plan: Plan, passes: Passes, labels: Vectors) -> Setup:
        targets, count, trunk = plan.manifest.own_targets, plan.material.training_count, plan.origins[PICTURE].frozen()
        found, schedule = passes.frozen(trunk.network, plan.manifest.picture.framing), self.schedule(plan, passes)
        with passes.cluster.strategy.scope():
            head = a4net.head(plan.manifest)
            # The new layers are the head's own, so training them here trains them there.
            new_layers = {output_name(index): heads.output_layer(head, index) for index in range(len(targets))}
            fusion = keras.Model(head.input, new_layers[output_name(0)].input)
            fused = keras.Input(fusion.output.shape[1:], name="fused")
            linear = keras.Model({"fused": fused}, {name: layer(fused) for name, layer in new_layers.items()})
            objective = a4net_task.objective(plan.manifest, targets, self.recipe)
            optimizer = self.optimizer(schedule, linear, objective)
        _inherit(head, self._base, len(targets))

        units, inputs = Units(targets, labels), {name: found[name][:count] for name in head.input}
        rows = [fusion(vectors.rows_of(inputs, slice(start, start + _CHUNK))) for start in range(0, count, _CHUNK)]
        batches = functools.partial(
            feeding.from_memory, {"fused": np.concatenate(rows)}, units.labels, self.recipe.seed
        )
        problem = loop.Problem(linear, objective, optimizer, batches, schedule)
        return Setup(problem, head, units, lambda: vectors.rows_of(found, slice(count, None)), lambda: trunk.files)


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
