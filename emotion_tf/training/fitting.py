"""What every way of training shares: the objective, the optimiser, and numbers in standard units."""

import dataclasses
import math
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from emotion_tf.errors import EmotionError
from emotion_tf.labels import ATTRIBUTES, Kind, Target
from emotion_tf.manifest import Manifest, output_name
from emotion_tf.models import a4net
from emotion_tf.store import Vectors
from emotion_tf.training import loop
from emotion_tf.training.losses import Objective
from emotion_tf.training.recipe import Recipe

# A standardised number's weight. At its log-likelihood's 0.5, the branches learn a few ratings by heart.
_NUMBER_WEIGHT = 0.15


@dataclasses.dataclass(frozen=True)
class Trained:
    """A head whose numbers are in the labels' own units. `held_out` are the calibration pictures' features."""

    head: keras.Model
    held_out: Vectors
    losses: list[dict[str, float]]
    loss_weights: dict[str, float]
    trunk_files: dict[str, bytes] = dataclasses.field(default_factory=dict)


class Units:
    """Numbers are learned with mean 0 and spread 1, apart from the targets named in `raw`."""

    def __init__(self, targets: Sequence[Target], labels: Vectors, raw: Sequence[str] = ()) -> None:
        self.labels: Vectors = {}
        self._moments = {}
        for index, target in enumerate(targets):
            values = labels[target.name]
            if target.kind is Kind.NUMBER and target.name not in raw and not np.isnan(values).all():
                mean, spread = np.nanmean(values, dtype=float), np.nanstd(values, dtype=float) or 1.0
                self._moments[index] = mean, spread
                values = (values - mean) / spread
            self.labels[output_name(index)] = values.astype(np.float32)

    def restore(self, head: keras.Model) -> None:
        for index, (mean, spread) in self._moments.items():
            a4net.rescale_output(head, index, spread, mean)


def objective(manifest: Manifest, targets: Sequence[Target], recipe: Recipe) -> Objective:
    """The user's own targets have fixed weights; a branch's is learned unless the recipe gives it."""
    weights = {t.name: _NUMBER_WEIGHT if t.kind is Kind.NUMBER else 1.0 for t in manifest.own_targets}
    by_flag = zip(ATTRIBUTES, recipe.loss_weights or (), strict=False)
    return Objective(targets, weights | {name: weight for name, weight in by_flag if name in manifest.branches})


def schedule(recipe: Recipe, count: int, batch_size: int, epochs: int, min_steps: int = 0) -> loop.Schedule:
    """`batch_size`, `epochs` and `min_steps` hold where the recipe leaves them open."""
    batch_size = recipe.batch_size or batch_size
    if batch_size % recipe.accumulate:
        raise EmotionError(f"--accumulate={recipe.accumulate} does not divide the batch size, {batch_size}")
    steps = math.ceil(count / batch_size)
    part = min(batch_size // recipe.accumulate, count)
    return loop.Schedule(recipe.epochs or max(epochs, math.ceil(min_steps / steps)), steps * recipe.accumulate, part)


def optimizer(recipe: Recipe, plan: loop.Schedule, learning_rate: float) -> keras.optimizers.Optimizer:
    rate = learning_rate if recipe.learning_rate is None else recipe.learning_rate
    floor = 0.0 if recipe.schedule == "cosine" else 1.0
    decay = keras.optimizers.schedules.CosineDecay(rate, plan.steps // recipe.accumulate, alpha=floor)
    adamw: keras.optimizers.AdamW = keras.optimizers.AdamW(
        # Handed the schedule itself, Keras would advance it with every accumulated part, not every update.
        lambda: decay(adamw.iterations),
        recipe.weight_decay,
        epsilon=1e-8,
        gradient_accumulation_steps=recipe.accumulate if recipe.accumulate > 1 else None,
    )
    return adamw


def feature_batches(features: Vectors, labels: Vectors, batch_size: int, seed: int) -> tf.data.Dataset:
    """Endless shuffled batches of rows that are held in memory."""
    tables = tf.nest.map_structure(tf.constant, (features, labels))
    count = len(next(iter(features.values())))
    order = tf.data.Dataset.range(count).shuffle(count, seed).repeat().batch(batch_size, drop_remainder=True)
    return order.map(lambda rows: tf.nest.map_structure(lambda table: tf.gather(table, rows), tables)).prefetch(2)


def cut(columns: Vectors, part: slice) -> Vectors:
    return {name: column[part] for name, column in columns.items()}
