"""The one training loop."""

import dataclasses
import math
from collections.abc import Callable

import keras
import tensorflow as tf

from emotion_tf import progress
from emotion_tf.errors import EmotionError
from emotion_tf.training.losses import Objective, Tensors


@dataclasses.dataclass(frozen=True)
class Schedule:
    """`batch_size` is global, whatever the number of devices."""

    epochs: int
    steps_per_epoch: int
    batch_size: int

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch


def fit(
    model: keras.Model,
    objective: Objective,
    optimizer: keras.optimizers.Optimizer,
    batches: tf.data.Dataset,
    schedule: Schedule,
    after_epoch: Callable[[int, dict[str, float]], None] = lambda *_: None,
) -> list[dict[str, float]]:
    """Trains on endless (inputs, labels) batches. Returns each epoch's mean loss for each output."""
    strategy = tf.distribute.get_strategy()
    variables = [*model.trainable_variables, *objective.variables]
    optimizer.build(variables)

    def replica_step(inputs: Tensors, labels: Tensors) -> Tensors:
        with tf.GradientTape() as tape:
            total, tallies = objective(labels, model(inputs, training=True))
            loss = total / schedule.batch_size + objective.penalty() / strategy.num_replicas_in_sync
            loss = optimizer.scale_loss(loss)
        gradients = tape.gradient(loss, [variable.value for variable in variables], unconnected_gradients="zero")
        optimizer.apply(gradients, variables)
        return tallies

    @tf.function(autograph=False)
    def step(batch: tuple[Tensors, Tensors]) -> Tensors:
        tallies = strategy.run(replica_step, batch)
        return {name: strategy.reduce("SUM", tally, axis=None) for name, tally in tallies.items()}

    history = []
    stream = iter(strategy.experimental_distribute_dataset(batches))
    with progress.bar("Training", schedule.steps, unit=" steps") as bar:
        for epoch in range(1, schedule.epochs + 1):
            sums = dict.fromkeys(model.output, tf.zeros(2))
            for _ in range(schedule.steps_per_epoch):
                sums = {name: sums[name] + tally for name, tally in step(next(stream)).items()}
                bar.update()
            history.append({name: float(loss / max(count, 1)) for name, (loss, count) in sums.items()})
            if not all(map(math.isfinite, history[-1].values())):
                raise EmotionError(f"the loss stopped being finite in epoch {epoch}: lower --learning_rate")
            after_epoch(epoch, history[-1])
    return history
