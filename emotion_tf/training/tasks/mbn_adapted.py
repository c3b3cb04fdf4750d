"""Trains MBN's adapted head, which suits frozen branches and few people."""

import functools

import keras

from emotion_tf import vectors
from emotion_tf.data import feeding
from emotion_tf.manifest import Architecture
from emotion_tf.models import mbn
from emotion_tf.training import loop
from emotion_tf.training.losses import Criteria, Objective
from emotion_tf.training.passes import Passes
from emotion_tf.training.plan import Plan
from emotion_tf.training.tasks import a4net_head, mbn_priors, mbn_task
from emotion_tf.training.tasks.task import BACKBONE_FLAGS, MBN_FLAGS, Setup
from emotion_tf.training.units import Units
from emotion_tf.vectors import Vectors


class MbnAdapted(mbn_task.MbnTask):
    trains = "MBN's adapted head on frozen branches, from people"
    takes = (*BACKBONE_FLAGS, *MBN_FLAGS, "label_table")
    architecture, pace = Architecture.MBN_ADAPTED, a4net_head.PACE

    def set_up(self, plan: Plan, passes: Passes, labels: Vectors) -> Setup:
        manifest, count = plan.manifest, plan.material.training_count
        (trunks, found), schedule = mbn_task.frozen_views(plan, passes), self.schedule(plan, passes)
        training, held_out = vectors.rows_of(found, slice(count)), vectors.rows_of(found, slice(count, None))

        keras.utils.set_random_seed(self.recipe.seed)
        with passes.cluster.strategy.scope():
            head = mbn.head(manifest.with_widths({view: found[view].shape[1] for view in trunks}))
            objective = Objective(
                manifest.targets, {target.name: 1.0 for target in manifest.targets}, Criteria("equal")
            )
            optimizer = self.optimizer(schedule, head, objective)
        table = mbn_priors.LabelStatistics.of(manifest.targets, labels, self.recipe.label_table)
        units = Units(manifest.targets, labels)
        units.labels |= table.blended(labels)
        mbn_priors.start(head, objective, table, training, {view: trunk.text for view, trunk in trunks.items()})

        batches = functools.partial(feeding.from_memory, training, units.labels, self.recipe.seed)
        problem = loop.Problem(head, objective, optimizer, batches, schedule)
        return Setup(problem, head, units, lambda: held_out, lambda: mbn_task.files_of(trunks), table.rates())
