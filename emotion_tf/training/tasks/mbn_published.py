"""Trains MBN as published: frozen branches from cached features, and any others from pixels."""

import functools
import itertools

import keras
import numpy as np

from emotion_tf import vectors
from emotion_tf.data import augmentation, feeding, rows
from emotion_tf.labels import Kind
from emotion_tf.manifest import FACE, Architecture, Manifest
from emotion_tf.models import heads, mbn, saved
from emotion_tf.training import loop, origins
from emotion_tf.training.losses import Criteria, Objective
from emotion_tf.training.material import Material
from emotion_tf.training.passes import Passes
from emotion_tf.training.plan import Plan
from emotion_tf.training.tasks import a4net_head, a4net_whole, mbn_task
from emotion_tf.training.tasks.task import BACKBONE_FLAGS, MBN_FLAGS, PIXEL_FLAGS, Setup
from emotion_tf.training.units import Units
from emotion_tf.vectors import Vectors

_SPARE_FACES = 64


class MbnPublished(mbn_task.MbnTask):
    trains = "MBN as published, from people"
    takes = (*BACKBONE_FLAGS, *PIXEL_FLAGS, *MBN_FLAGS, "train_branches")
    architecture = Architecture.MBN

    def plan(self, material: Material) -> Plan:
        plan = super().plan(material)
        self.pace = a4net_whole.PACE if plan.from_pixels else a4net_head.PACE
        return plan

    def set_up(self, plan: Plan, passes: Passes, labels: Vectors) -> Setup:
        recipe, manifest, count = self.recipe, plan.manifest, plan.material.training_count
        (fixed, found), schedule = mbn_task.frozen_views(plan, passes), self.schedule(plan, passes)
        training, calibration = vectors.rows_of(found, slice(count)), vectors.rows_of(found, slice(count, None))
        precision = origins.precision_of(recipe) if plan.from_pixels else "float32"
        units = Units(manifest.targets, labels, raw=list(labels))  # The paper's margin is in the ratings' own units.
        rates = {t.name: _rates(labels[t.name]) for t in manifest.targets if t.kind is Kind.MULTILABEL}
        criteria = Criteria(recipe.class_weights, rates, recipe.margin)

        keras.utils.set_random_seed(recipe.seed)
        with passes.cluster.strategy.scope():
            trained = {view: origin.build(precision) for view, origin in plan.origins.items() if origin.trained}
            widths = {view: trunk.output["pooled"].shape[1] for view, trunk in trained.items()}
            head = mbn.head(manifest.with_widths(widths | {view: found[view].shape[1] for view in fixed}))
            network = mbn.whole(trained, head)
            objective = Objective(manifest.targets, {target.name: 1.0 for target in manifest.targets}, criteria)
            optimizer = self.optimizer(schedule, network, objective, precision)
        _start_at_means(head, manifest, labels)

        framings = {view: manifest.trunks[view].framing for view in trained}
        batches = functools.partial(feeding.from_memory, training, units.labels, recipe.seed)
        if trained:
            spares, parts = _spare_faces(plan) if FACE in trained else [], plan.material.training
            batches = functools.partial(
                augmentation.person_batches, parts, training, units.labels, framings, spares, recipe.seed
            )
        held_out = {view: passes.held_out(trunk, framings[view], view) for view, trunk in trained.items()}

        def trunk_files() -> dict[str, bytes]:
            files = mbn_task.files_of(fixed)
            for view, trunk in trained.items():
                files |= saved.trunk_files(manifest.trunks[view].backbone, trunk, view)
            return files

        return Setup(
            loop.Problem(network, objective, optimizer, batches, schedule),
            head,
            units,
            lambda: calibration | {view: run()["pooled"] for view, run in held_out.items()},
            trunk_files,
            rates,
        )


def _rates(labels: np.ndarray) -> np.ndarray:
    return np.nansum(labels, axis=0) / np.maximum((~np.isnan(labels)).sum(axis=0), 1)


def _start_at_means(head: keras.Model, manifest: Manifest, labels: Vectors) -> None:
    for index, target in enumerate(manifest.targets):
        if target.kind is not Kind.CLASS:
            heads.output_layer(head, index).bias.assign(np.nan_to_num(np.nanmean(labels[target.name], axis=0)))


def _spare_faces(plan: Plan) -> list[bytes]:
    records = rows.records_of([part.where(part.faces) for part in plan.material.training])
    return [record.faces[0] for record in itertools.islice(records, _SPARE_FACES)]
