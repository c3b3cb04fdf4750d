"""The one training loop, for one device, several, or several machines."""

import dataclasses
import math
import time
from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf

from emotion_tf.data.feeding import Feed
from emotion_tf.errors import EmotionError
from emotion_tf.system import progress
from emotion_tf.training.checkpoints import Checkpoints, Progress
from emotion_tf.training.cluster import Cluster
from emotion_tf.training.losses import Objective, Tensors


@dataclasses.dataclass(frozen=True)
class Schedule:
    """A step is one update, from a global batch that is split into `parts` and among the devices."""

    epochs: int
    steps_per_epoch: int
    batch_size: int
    parts: int = 1

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch


@dataclasses.dataclass(frozen=True)
class Problem:
    """`batches` gives a worker's endless share of (inputs, labels)."""

    network: keras.Model
    objective: Objective
    optimizer: keras.optimizers.Optimizer
    batches: Callable[[Feed], tf.data.Dataset]
    schedule: Schedule


@dataclasses.dataclass(frozen=True)
class Step:
    """`tallies` hold each output's summed loss and count of labels. `waiting` is the seconds spent on input."""

    number: int
    tallies: dict[str, np.ndarray]
    seconds: float
    waiting: float


def fit(
    problem: Problem,
    cluster: Cluster,
    checkpoints: Checkpoints,
    after_step: Callable[[Step], None],
    after_epoch: Callable[[int, dict[str, float]], None],
) -> list[dict[str, float]]:
    """Trains from the last checkpoint, if there is one. Returns each epoch's mean loss for each output."""
    schedule, updater = problem.schedule, _Updater(problem, cluster)
    state = [*problem.network.variables, *problem.objective.variables, *problem.optimizer.variables]
    done = checkpoints.restore(state)
    if np.ptp(cluster.join({"step": np.array([done.step])})["step"]):
        raise EmotionError("the workers found different checkpoints: --run must be a folder that all of them share")

    def batches(_: tf.distribute.InputContext) -> tf.data.Dataset:
        feed = Feed(schedule.batch_size, done.step, cluster.worker, cluster.workers)
        piece = schedule.batch_size // (schedule.parts * cluster.replicas)
        return problem.batches(feed).rebatch(piece, drop_remainder=True).prefetch(2 * schedule.parts)

    stream = iter(cluster.strategy.distribute_datasets_from_function(batches))
    with progress.bar("Training", schedule.steps - done.step, unit=" steps", hidden=not cluster.is_chief) as bar:
        while done.step < schedule.steps:
            start = time.perf_counter()
            parts = [next(stream) for _ in range(schedule.parts)]
            waiting, tallies = time.perf_counter() - start, updater(parts)
            done.step += 1
            _check_finite(list(tallies.values()), done)
            done.sums = {name: (tally + done.sums.get(name, 0.0)).tolist() for name, tally in tallies.items()}
            after_step(Step(done.step, tallies, time.perf_counter() - start, waiting))
            bar.update()
            if epoch_ended := done.step % schedule.steps_per_epoch == 0:
                done.history.append({name: loss / (count or 1) for name, (loss, count) in done.sums.items()})
                done.sums = {}
                after_epoch(len(done.history), done.history[-1])
            if cluster.is_chief and (checkpoints.due(epoch_ended) or done.step == schedule.steps):
                values = [np.asarray(variable.numpy(), order="C") for variable in state]
                _check_finite(values, done)
                checkpoints.save(values, done)
    return done.history


def _check_finite(values: Sequence[np.ndarray], done: Progress) -> None:
    if not all(math.isfinite(value.sum(dtype=float)) for value in values):
        raise EmotionError(
            f"the loss or a weight became NaN or infinite at step {done.step}. The last checkpoint, if any, is from "
            "before that. Lower --learning_rate, and start afresh with --overwrite"
        )


class _Updater:
    """Makes one update from a batch's parts. Each loss is divided by the global batch, so gradients just add up."""

    def __init__(self, problem: Problem, cluster: Cluster) -> None:
        self._problem, self._strategy = problem, cluster.strategy
        self._variables = [*problem.network.trainable_variables, *problem.objective.variables]
        with self._strategy.scope():
            problem.optimizer.build(self._variables)
        for layer in problem.network._flatten_layers():
            if isinstance(layer, keras.layers.BatchNormalization):
                layer.synchronized = cluster.replicas > 1
        self._gradients, self._add, self._apply = (
            tf.function(lambda *args, f=function: self._strategy.run(f, args), autograph=False)
            for function in (self._replica_gradients, self._replica_add, self._replica_apply)
        )

    def __call__(self, parts: Sequence[tuple[Tensors, Tensors]]) -> dict[str, np.ndarray]:
        total = self._gradients(*parts[0])
        for part in parts[1:]:
            total = self._add(total, self._gradients(*part))
        self._apply(total[0])
        tallies = self._strategy.experimental_local_results(total[1])[0].numpy().astype(float)
        return dict(zip(self._problem.objective.outputs, tallies, strict=True))

    def _replica_gradients(self, inputs: Tensors, labels: Tensors) -> tuple[list[tf.Tensor], tf.Tensor]:
        problem, replica = self._problem, tf.distribute.get_replica_context()
        with tf.GradientTape() as tape:
            total, tallies = problem.objective(labels, problem.network(inputs, training=True))
            penalty = problem.objective.penalty() / (replica.num_replicas_in_sync * problem.schedule.parts)
            loss = problem.optimizer.scale_loss(total / problem.schedule.batch_size + penalty)
        gradients = tape.gradient(loss, [variable.value for variable in self._variables], unconnected_gradients="zero")
        return list(map(tf.convert_to_tensor, gradients)), replica.all_reduce("SUM", tallies)

    def _replica_add(self, first: object, second: object) -> object:
        return tf.nest.map_structure(tf.add, first, second)

    def _replica_apply(self, gradients: list[tf.Tensor]) -> None:
        # A function's arguments are on no device until an operation places them, and all-reduce needs one.
        gradients, optimizer = list(map(tf.identity, gradients)), self._problem.optimizer
        if isinstance(optimizer, keras.optimizers.LossScaleOptimizer):
            # Keras looks for an overflow on the first replica alone. This is NaN on all if any has one, else zero.
            finite = tf.reduce_all([tf.reduce_all(tf.math.is_finite(gradient)) for gradient in gradients])
            overflow = tf.where(finite, 0.0, math.nan)
            gradients[0] += tf.distribute.get_replica_context().all_reduce("SUM", overflow)
        optimizer.apply(gradients, self._variables)
