"""Trains MBN: frozen branches from cached features, and any others from pixels."""

import functools
import itertools

import keras
import numpy as np

from emotion_tf.data import augmentation, features, feeding, rows
from emotion_tf.labels import Kind
from emotion_tf.manifest import FACE, HAS_FACE, Manifest
from emotion_tf.models import heads, mbn, saved
from emotion_tf.training import few_people, fine_tuning, fitting, frozen, loop, trunks
from emotion_tf.training.losses import Criteria, Objective
from emotion_tf.training.plan import Plan
from emotion_tf.training.recipe import Recipe
from emotion_tf.vectors import Vectors

_SPARE_FACES = 64


def set_up(plan: Plan, labels: Vectors, recipe: Recipe) -> fitting.Task:
    manifest, count = plan.manifest, plan.training_count
    fixed = {view: origin.frozen() for view, origin in plan.origins.items() if not origin.trained}
    found = {view: plan.features(trunk.network, view)["pooled"] for view, trunk in fixed.items()}
    found |= {HAS_FACE: rows.has_face(plan.rows)} if FACE in manifest.trunks else {}
    training, calibration = fitting.cut(found, slice(count)), fitting.cut(found, slice(count, None))

    if from_pixels := len(fixed) < len(plan.origins):
        rate, *sizes = fine_tuning.LEARNING_RATE, fine_tuning.BATCH_SIZE, fine_tuning.EPOCHS
    else:
        rate, *sizes = frozen.LEARNING_RATE, frozen.BATCH_SIZE, frozen.EPOCHS, frozen.MIN_STEPS
    schedule = fitting.schedule(recipe, plan.cluster.replicas, count, *sizes)
    precision = trunks.precision_of(recipe) if from_pixels else "float32"
    # The paper's margin is in the ratings' own units.
    units = fitting.Units(manifest.targets, labels, raw=list(labels) if not manifest.head.is_adapted else ())
    rates = {t.name: _rates(labels[t.name]) for t in manifest.targets if t.kind is Kind.MULTILABEL}
    if not manifest.head.is_adapted:
        criteria = Criteria(recipe.people.class_weights, rates, recipe.people.margin)
    else:
        criteria = Criteria("equal")

    keras.utils.set_random_seed(recipe.seed)
    with plan.cluster.strategy.scope():
        trained = {view: origin.build(precision) for view, origin in plan.origins.items() if origin.trained}
        widths = {view: trunk.output["pooled"].shape[1] for view, trunk in trained.items()}
        head = mbn.head(manifest.with_widths(widths | {view: found[view].shape[1] for view in fixed}))
        network = mbn.whole(trained, head)
        objective = Objective(manifest.targets, dict.fromkeys(labels, 1.0), criteria)
        optimizer = fitting.optimizer(recipe, schedule, rate, network, objective, precision)
    if not manifest.head.is_adapted:
        _start_at_means(head, manifest, labels)
    else:
        table = few_people.LabelStatistics.of(manifest.targets, labels, recipe.people.label_table)
        units.labels |= table.blended(labels)
        rates = table.rates()
        few_people.start(head, objective, table, training, {view: trunk.text for view, trunk in fixed.items()})

    if from_pixels:
        views = {view: manifest.trunks[view].framing for view in trained}
        spares = _spare_faces(plan) if FACE in views else []
        batches = functools.partial(
            augmentation.person_batches, plan.training, training, units.labels, views, spares, recipe.seed
        )
    else:
        batches = functools.partial(feeding.from_memory, training, units.labels, recipe.seed)
    passes = {view: plan.held_out_features(trunk, view) for view, trunk in trained.items()}

    def held_out() -> Vectors:
        def of_view(view: str) -> Vectors:
            return passes[view]() if view in passes else {"pooled": calibration[view]}

        return features.for_head(manifest, plan.calibration, of_view)

    def trunk_files() -> dict[str, bytes]:
        files = [saved.trunk_files(manifest.trunks[view].backbone, trunk, view) for view, trunk in trained.items()]
        return {name: file for each in (*files, *(t.files for t in fixed.values())) for name, file in each.items()}

    problem = loop.Problem(network, objective, optimizer, batches, schedule)
    return fitting.Task(problem, head, units, held_out, trunk_files, rates)


def _rates(labels: np.ndarray) -> np.ndarray:
    return (labels == 1).sum(axis=0) / np.maximum((~np.isnan(labels)).sum(axis=0), 1)


def _start_at_means(head: keras.Model, manifest: Manifest, labels: Vectors) -> None:
    for index, target in enumerate(manifest.targets):
        if target.kind is not Kind.CLASS:
            heads.output_layer(head, index).bias.assign(np.nan_to_num(np.nanmean(labels[target.name], axis=0)))


def _spare_faces(plan: Plan) -> list[bytes]:
    records = rows.records_of([part.where(part.faces) for part in plan.training])
    return [record.faces[0] for record in itertools.islice(records, _SPARE_FACES)]
