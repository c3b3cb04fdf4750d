"""Trains the whole of A4Net, from pixels, as the paper does."""

import functools

from emotion_tf.data import augmentation
from emotion_tf.labels import ATTRIBUTES
from emotion_tf.manifest import Architecture
from emotion_tf.models import saved
from emotion_tf.training.optimisation import Pace
from emotion_tf.training.passes import Passes
from emotion_tf.training.plan import Plan
from emotion_tf.training.tasks import a4net_task
from emotion_tf.training.tasks.task import BACKBONE_FLAGS, PIXEL_FLAGS, Setup
from emotion_tf.training.units import Units
from emotion_tf.vectors import Vectors

PACE = Pace(epochs=10, batch_size=32, learning_rate=1e-4)


class A4NetWhole(a4net_task.A4NetTask):
    trains = "the whole of A4Net, from whole pictures"
    takes = (*BACKBONE_FLAGS, *PIXEL_FLAGS)
    architecture, pace = Architecture.A4NET, PACE

    def set_up(self, plan: Plan, passes: Passes, labels: Vectors) -> Setup:
        recipe, manifest, framing = self.recipe, plan.manifest, plan.manifest.picture.framing
        trunk, head, fed_by = self.joined(plan, passes)

        # EmoSet's attributes run from 0 to 1, and the paper's losses are in those units.
        as_published = [target.name for target in manifest.targets if target == ATTRIBUTES.get(target.name)]
        units = Units(manifest.targets, labels, raw=as_published)
        batches = functools.partial(
            augmentation.picture_batches,
            plan.material.training,
            units.labels,
            framing,
            recipe.min_crop_area,
            recipe.seed,
        )
        problem = fed_by(batches)
        return Setup(
            problem, head, units, passes.held_out(trunk, framing), lambda: saved.trunk_files(recipe.backbone, trunk)
        )
