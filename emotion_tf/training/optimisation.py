"""How fast and for how long a network learns: the schedule, the optimiser and dropout."""

import dataclasses
import math

import keras

from emotion_tf.errors import EmotionError
from emotion_tf.training import loop
from emotion_tf.training.losses import Objective
from emotion_tf.training.recipe import Recipe


@dataclasses.dataclass(frozen=True)
class Pace:
    """What a task takes where the recipe leaves it open. Small sets get more epochs, up to `min_steps` updates.

    Over the `warm_up` share of the steps, the rate climbs from zero.
    """

    epochs: int
    batch_size: int
    learning_rate: float
    min_steps: int = 0
    warm_up: float = 0.0


def schedule(recipe: Recipe, pace: Pace, count: int, replicas: int) -> loop.Schedule:
    pieces = recipe.accumulate * replicas
    if (recipe.batch_size or 0) % pieces or count < pieces:
        raise EmotionError(
            f"a batch of {min(recipe.batch_size or count, count)} does not divide among {replicas} devices "
            f"and --accumulate={recipe.accumulate}: change --batch_size"
        )
    batch_size = recipe.batch_size or pace.batch_size
    steps, size = math.ceil(count / batch_size), max(min(batch_size, count) // pieces, 1) * pieces
    epochs = recipe.epochs or max(pace.epochs, math.ceil(pace.min_steps / steps))
    return loop.Schedule(epochs, steps, size, recipe.accumulate)


def optimizer(
    recipe: Recipe,
    pace: Pace,
    length: loop.Schedule,
    network: keras.Model,
    objective: Objective,
    precision: str = "float32",
) -> keras.optimizers.Optimizer:
    """AdamW decays weights itself. For the others the decay is an L2 cost, as in PyTorch, and joins `objective`."""
    start = pace.learning_rate if recipe.learning_rate is None else recipe.learning_rate
    schedules = keras.optimizers.schedules
    if recipe.schedule == "step":
        rate = schedules.ExponentialDecay(start, recipe.step_epochs * length.steps_per_epoch, 0.1, staircase=True)
    else:
        warm, floor = round(pace.warm_up * length.steps), 0.0 if recipe.schedule == "cosine" else 1.0
        peak = {"warmup_target": start, "warmup_steps": warm} if warm else {}
        rate = schedules.CosineDecay(0.0 if warm else start, length.steps - warm, floor, **peak)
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
