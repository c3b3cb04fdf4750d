"""Trains MBN's adapted head, which suits frozen branches and few people."""

import dataclasses
import functools

import keras
import numpy as np

from emotion_tf import vectors
from emotion_tf.backbones import registry
from emotion_tf.data import feeding
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind
from emotion_tf.manifest import EXPRESSION, FACE, HAS_FACE, Architecture, Manifest, output_name
from emotion_tf.models import heads, mbn, saved
from emotion_tf.models.stored import FACE_MODEL, ModelFolder
from emotion_tf.training import loop
from emotion_tf.training.losses import Criteria, Objective
from emotion_tf.training.material import Material
from emotion_tf.training.passes import Passes
from emotion_tf.training.plan import Plan
from emotion_tf.training.tasks import a4net_head, mbn_faces, mbn_priors, mbn_task
from emotion_tf.training.tasks.mbn_labels import LabelStatistics
from emotion_tf.training.tasks.task import BACKBONE_FLAGS, MBN_FLAGS, Setup
from emotion_tf.training.units import Units
from emotion_tf.vectors import Vectors

# With --stand_out, no category is named for more than this share of the held-out people.
_COMMONEST = 0.4


class MbnAdapted(mbn_task.MbnTask):
    trains = "MBN's adapted head on frozen branches, from people"
    takes = (*BACKBONE_FLAGS, *MBN_FLAGS, "label_table", "stand_out")
    architecture, pace = Architecture.MBN_ADAPTED, a4net_head.PACE

    def default_view(self, view: str) -> str:
        return FACE_MODEL if view == FACE and registry.find(self.recipe.backbone).text else self.recipe.backbone

    def plan(self, material: Material) -> Plan:
        plan = super().plan(material)
        if self.recipe.stand_out and plan.manifest.targets[0].kind is not Kind.MULTILABEL:
            raise EmotionError("--stand_out is for a main target of several classes")
        if not (face := _expression_model(plan)):
            return plan
        widths = {EXPRESSION: face.manifest.targets[0].output_width}
        return dataclasses.replace(plan, manifest=plan.manifest.with_widths(widths))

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
        table = LabelStatistics.of(manifest.targets, labels, self.recipe.label_table)
        units = Units(manifest.targets, labels)
        units.labels |= table.blended(labels)
        if face := _expression_model(plan):
            head.get_layer(EXPRESSION).set_weights(heads.output_layer(saved.head(face), 0).get_weights())
            expressions = face.manifest.targets[0].classes
            chances = mbn.expression_chances(head, training[FACE]) * training[HAS_FACE]
            for index, target in enumerate(
                manifest.targets if mbn_faces.applies(manifest.targets, expressions) else ()
            ):
                leaned = chances @ mbn_faces.leanings(target, expressions)
                if target.kind is not Kind.CLASS:
                    units.labels[output_name(index)] += leaned - leaned.mean(axis=0)
        mbn_priors.start(head, objective, table, training, {view: x.text for view, x in trunks.items()}, bool(face))
        self._held_out_logits = lambda: head(held_out)[output_name(0)].numpy()

        batches = functools.partial(feeding.from_memory, training, units.labels, self.recipe.seed)
        problem = loop.Problem(head, objective, optimizer, batches, schedule)
        return Setup(problem, head, units, lambda: held_out, lambda: mbn_task.files_of(trunks), table.rates())

    def finished(self, manifest: Manifest) -> Manifest:
        if not self.recipe.stand_out:
            return manifest
        main = manifest.targets[0]
        scores, thresholds = main.activate(self._held_out_logits()), manifest.thresholds[main.name]
        if len(scores):
            thresholds = np.maximum(thresholds, np.quantile(scores, 1 - _COMMONEST, axis=0)).tolist()
        return dataclasses.replace(
            manifest, thresholds=manifest.thresholds | {main.name: thresholds}, most_listed=self.recipe.stand_out
        )


def _expression_model(plan: Plan) -> ModelFolder | None:
    """The run that the face branch comes from, if one linear layer turns its features into a class."""
    if FACE not in plan.origins or not (run := plan.origins[FACE].run):
        return None
    theirs = run[0].manifest
    linear = theirs.head.architecture is Architecture.A4NET and not theirs.head.branches
    return run[0] if linear and theirs.targets[0].kind is Kind.CLASS else None
