"""What every way of training shares: the objective, the optimiser, and numbers in standard units."""

import dataclasses
import math
from collections.abc import Callable, Sequence

import keras
import numpy as np

from emotion_tf.errors import EmotionError
from emotion_tf.labels import ATTRIBUTES, Kind, Target
from emotion_tf.manifest import Manifest, output_name
from emotion_tf.models import heads
from emotion_tf.training import loop
from emotion_tf.training.losses import Objective
from emotion_tf.training.recipe import Recipe
from emotion_tf.vectors import Vectors

# A standardised number's weight. At its log-likelihood's 0.5, the branches learn a few ratings by heart.
_NUMBER_WEIGHT = 0.15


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

    def undo(self, index: int, outputs: np.ndarray) -> np.ndarray:
        mean, spread = self._moments.get(index, (0.0, 1.0))
        return outputs * spread + mean

    def restore(self, head: keras.Model) -> None:
        for index, (mean, spread) in self._moments.items():
            heads.rescale_output(head, index, spread, mean)


@dataclasses.dataclass(frozen=True)
class Task:
    """What a way of training sets up. `held_out` gives the head's inputs for the calibration rows, as they are now.

    `trunk_files` is called once training has ended. `base_rates` are for multi-label outputs that are not logits.
    """

    problem: loop.Problem
    head: keras.Model
    units: Units
    held_out: Callable[[], Vectors]
    trunk_files: Callable[[], dict[str, bytes]]
    base_rates: Vectors = dataclasses.field(default_factory=dict)


def objective(manifest: Manifest, targets: Sequence[Target], recipe: Recipe) -> Objective:
    """A4Net's. The user's own targets have fixed weights; a branch's is learned unless the recipe gives it."""
    weights = {t.name: _NUMBER_WEIGHT if t.kind is Kind.NUMBER else 1.0 for t in manifest.own_targets}
    by_flag = zip(ATTRIBUTES, recipe.loss_weights or (), strict=False)
    return Objective(targets, weights | {name: weight for name, weight in by_flag if name in manifest.head.branches})


def schedule(
    recipe: Recipe, replicas: int, count: int, batch_size: int, epochs: int, min_steps: int = 0
) -> loop.Schedule:
    """`batch_size`, `epochs` and `min_steps` hold where the recipe leaves them open."""
    pieces = recipe.accumulate * replicas
    if (recipe.batch_size or 0) % pieces or count < pieces:
        raise EmotionError(
            f"a batch of {min(recipe.batch_size or count, count)} does not divide among {replicas} devices "
            f"and --accumulate={recipe.accumulate}: change --batch_size"
        )
    batch_size = recipe.batch_size or batch_size
    steps, size = math.ceil(count / batch_size), max(min(batch_size, count) // pieces, 1) * pieces
    return loop.Schedule(recipe.epochs or max(epochs, math.ceil(min_steps / steps)), steps, size, recipe.accumulate)


def optimizer(
    recipe: Recipe,
    plan: loop.Schedule,
    learning_rate: float,
    network: keras.Model,
    objective: Objective,
    precision: str = "float32",
) -> keras.optimizers.Optimizer:
    """AdamW decays weights itself. For the others the decay is an L2 cost, as in PyTorch, and joins `objective`."""
    start = learning_rate if recipe.learning_rate is None else recipe.learning_rate
    schedules = keras.optimizers.schedules
    if recipe.schedule == "step":
        rate = schedules.ExponentialDecay(start, recipe.step_epochs * plan.steps_per_epoch, 0.1, staircase=True)
    else:
        rate = schedules.CosineDecay(start, plan.steps, alpha=0.0 if recipe.schedule == "cosine" else 1.0)
    if recipe.optimizer == "adamw":
        made = keras.optimizers.AdamW(rate, recipe.weight_decay, epsilon=1e-8)
    else:
        made = (
            keras.optimizers.SGD(rate, 0.9) if recipe.optimizer == "sgd" else keras.optimizers.Adam(rate, epsilon=1e-8)
        )
        for variable in network.trainable_variables if recipe.weight_decay else ():
            objective.anchor(variable, recipe.weight_decay, to_zero=True)
    return keras.optimizers.LossScaleOptimizer(made) if precision == "mixed_float16" else made


def set_dropout(network: keras.Model, rate: float) -> None:
    for layer in network._flatten_layers():
        # One that was built without a rate has no random numbers to draw on.
        if isinstance(layer, keras.layers.Dropout) and layer.rate:
            layer.rate = rate


def cut(columns: Vectors, part: slice) -> Vectors:
    return {name: column[part] for name, column in columns.items()}
