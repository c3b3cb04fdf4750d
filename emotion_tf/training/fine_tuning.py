"""Trains the whole of A4Net, from pixels, as the paper does."""

import contextlib
from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf

from emotion_tf.backbones import registry, taps
from emotion_tf.backbones.spec import Network, Request
from emotion_tf.data import augmentation, features, rows
from emotion_tf.engines.keras_engine import KerasEngine
from emotion_tf.errors import EmotionError
from emotion_tf.labels import ATTRIBUTES, Kind
from emotion_tf.manifest import output_name
from emotion_tf.models import a4net, saved
from emotion_tf.progress import log
from emotion_tf.store import Vectors
from emotion_tf.training import fitting, loop, metrics
from emotion_tf.training.plan import Plan
from emotion_tf.training.recipe import Recipe

_EPOCHS, _BATCH_SIZE, _LEARNING_RATE = 10, 32, 1e-4


def train(plan: Plan, labels: Vectors, recipe: Recipe) -> fitting.Trained:
    manifest, count, size = plan.manifest, plan.training_count, plan.manifest.framing.size
    schedule = fitting.schedule(recipe, count, _BATCH_SIZE, _EPOCHS)
    precision = _precision(recipe.precision)
    keras.utils.set_random_seed(recipe.seed)
    with _dtype_policy(precision):
        trunk = registry.find(recipe.backbone).build(Request(size, recipe.pretrained, recipe.weights, manifest.stages))
    head = a4net.head(a4net.feature_widths(trunk), manifest)
    optimizer = fitting.optimizer(recipe, schedule, _LEARNING_RATE)
    if precision == "mixed_float16":
        optimizer = keras.optimizers.LossScaleOptimizer(optimizer)

    # EmoSet's attributes run from 0 to 1, and the paper's losses are in those units.
    as_published = [target.name for target in manifest.targets if target == ATTRIBUTES.get(target.name)]
    units = fitting.Units(manifest.targets, fitting.cut(labels, slice(count)), raw=as_published)
    objective = fitting.objective(manifest, manifest.targets, recipe)
    batches = augmentation.batches(
        plan.training, units.labels, size, recipe.min_crop_area, schedule.batch_size, recipe.seed
    )
    engine, held_out = KerasEngine(Network("", lambda: trunk)), Vectors()

    def after_epoch(epoch: int, losses: dict[str, float]) -> None:
        pictures = rows.encoded_pictures(plan.calibration)
        held_out.update(
            features.extract(pictures, sum(map(len, plan.calibration)), engine, manifest.framing, cached=False)
        )
        line = ", ".join(f"{t.name} {losses[output_name(index)]:.3f}" for index, t in enumerate(manifest.targets))
        if held_out and (first := manifest.targets[0]).kind is not Kind.NUMBER:
            scores = first.activate(np.asarray(head({name: held_out[name] for name in head.input})[output_name(0)]))
            line += f"; val {metrics.headline(metrics.score(first, labels[first.name][count:], scores))}"
        log.info("Epoch %d of %d: losses %s", epoch, schedule.epochs, line)

    network = a4net.whole(taps.vectors_only(trunk), head)
    try:
        losses = loop.fit(network, objective, optimizer, batches, schedule, after_epoch)
    except tf.errors.ResourceExhaustedError as error:
        raise EmotionError(
            f"{schedule.batch_size} pictures at once do not fit in memory: raise --accumulate"
        ) from error
    units.restore(head)
    return fitting.Trained(head, held_out, losses, objective.report(), saved.trunk_files(recipe.backbone, trunk))


def _precision(choice: str) -> str:
    if choice != "auto":
        return choice
    return "mixed_float16" if tf.config.list_physical_devices("GPU") else "float32"


@contextlib.contextmanager
def _dtype_policy(name: str) -> Iterator[None]:
    """Layers keep the policy that they were made under, so the head and the loss stay in float32."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)
