"""Trains the whole of A4Net, from pixels, as the paper does."""

import functools

from emotion_tf.backbones import taps
from emotion_tf.data import augmentation
from emotion_tf.labels import ATTRIBUTES
from emotion_tf.manifest import PICTURE
from emotion_tf.models import a4net, saved
from emotion_tf.training import fitting, loop, trunks
from emotion_tf.training.plan import Plan
from emotion_tf.training.recipe import Recipe
from emotion_tf.vectors import Vectors

EPOCHS, BATCH_SIZE, LEARNING_RATE = 10, 32, 1e-4


def set_up(plan: Plan, labels: Vectors, recipe: Recipe) -> fitting.Task:
    manifest, precision = plan.manifest, trunks.precision_of(recipe)
    schedule = fitting.schedule(recipe, plan.cluster.replicas, plan.training_count, BATCH_SIZE, EPOCHS)
    with plan.cluster.strategy.scope():
        trunk = plan.origins[PICTURE].build(precision)
        head = a4net.head(manifest.with_widths(a4net.feature_widths(trunk)))
        network = a4net.whole(taps.vectors_only(trunk), head)
        objective = fitting.objective(manifest, manifest.targets, recipe)
        optimizer = fitting.optimizer(recipe, schedule, LEARNING_RATE, network, objective, precision)

    # EmoSet's attributes run from 0 to 1, and the paper's losses are in those units.
    as_published = [target.name for target in manifest.targets if target == ATTRIBUTES.get(target.name)]
    units = fitting.Units(manifest.targets, labels, raw=as_published)
    batches = functools.partial(
        augmentation.picture_batches,
        *(plan.training, units.labels, manifest.picture.framing, recipe.min_crop_area, recipe.seed),
    )
    return fitting.Task(
        loop.Problem(network, objective, optimizer, batches, schedule),
        head,
        units,
        plan.held_out_features(trunk, PICTURE),
        lambda: saved.trunk_files(recipe.backbone, trunk),
    )
