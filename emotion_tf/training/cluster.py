"""Picks the distribution strategy, and shares work among its workers."""

import dataclasses
import json
import os

import numpy as np
import safetensors.numpy
import tensorflow as tf

from emotion_tf.engines import selection
from emotion_tf.errors import EmotionError
from emotion_tf.system import parallel
from emotion_tf.vectors import Vectors


@dataclasses.dataclass(frozen=True)
class Cluster:
    """`worker` counts from 0, which is the chief."""

    strategy: tf.distribute.Strategy = dataclasses.field(default_factory=tf.distribute.get_strategy)
    worker: int = 0
    workers: int = 1

    @property
    def is_chief(self) -> bool:
        return self.worker == 0

    @property
    def replicas(self) -> int:
        return self.strategy.num_replicas_in_sync

    def devices(self) -> str:
        """In words."""
        kind = "GPU" if tf.config.list_logical_devices("GPU") else "CPU"
        machines = f" of {self.workers} workers" * (self.workers > 1)
        if self.replicas > 1:
            return f"{self.replicas} {kind}s{machines}"
        if kind == "GPU":
            return "one GPU"
        idle = "; a GPU is idle for lack of CUDA's libraries, which the extra `gpu` installs" * selection.has_idle_gpu()
        return f"the CPU ({parallel.cores()} cores){idle}"

    def share(self, count: int) -> range:
        """This worker's rows. Together the shares hold each row once, however unevenly they divide."""
        return range(count * self.worker // self.workers, count * (self.worker + 1) // self.workers)

    def join(self, columns: Vectors) -> Vectors:
        """Every worker's rows, in the workers' order. All must call it; one with no rows passes {}."""
        if self.workers == 1:
            return columns
        # As bytes, since a worker without rows cannot know the columns' shapes. Collectives carry int32.
        content = safetensors.numpy.save(columns)
        words = np.frombuffer(content + bytes(-len(content) % 4), np.int32)
        sizes, joined = self._gather(np.array([len(content)], np.int64)), self._gather(words).tobytes()
        parts, start = [], 0
        for size in sizes.tolist():
            parts.append(safetensors.numpy.load(joined[start : start + size]))
            start += size + -size % 4
        filled = [part for part in parts if part]
        return {name: np.concatenate([part[name] for part in filled]) for name in (filled[0] if filled else ())}

    def _gather(self, values: np.ndarray) -> np.ndarray:
        def of_replica(context: tf.distribute.experimental.ValueContext) -> tf.Tensor:
            first_here = context.replica_id_in_sync_group % (self.replicas // self.workers) == 0
            return tf.constant(values if first_here else values[:0])

        spread = self.strategy.experimental_distribute_values_from_function(of_replica)
        return self.strategy.gather(spread, axis=0).numpy()


def start(choice: str = "auto", cpu_devices: int = 1) -> Cluster:
    """Must come before TensorFlow runs anything. `cpu_devices` splits the CPU, to try mirroring without GPUs."""
    if cpu_devices > 1:
        parts = [tf.config.LogicalDeviceConfiguration()] * cpu_devices
        try:
            tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], parts)
        except RuntimeError as error:
            raise EmotionError("cpu_devices must be set before TensorFlow first runs: use a new process") from error
    if choice == "multi_worker" or (choice == "auto" and os.environ.get("TF_CONFIG")):
        worker, workers = _place()
        return Cluster(tf.distribute.MultiWorkerMirroredStrategy(), worker, workers)
    devices = tf.config.list_logical_devices("CPU" if cpu_devices > 1 else "GPU")
    if choice == "mirrored" or (choice == "auto" and len(devices) > 1):
        return Cluster(tf.distribute.MirroredStrategy(devices or None))
    return Cluster()


def _place() -> tuple[int, int]:
    try:
        config = json.loads(os.environ["TF_CONFIG"])
        tasks = [(job, index) for job in ("chief", "worker") for index in range(len(config["cluster"].get(job, ())))]
        return tasks.index((config["task"]["type"], int(config["task"]["index"]))), len(tasks)
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        example = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'
        raise EmotionError(f"expected TF_CONFIG to be like {example}; got {os.environ.get('TF_CONFIG')!r}") from error
