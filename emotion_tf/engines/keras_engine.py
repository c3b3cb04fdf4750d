"""Runs a network as it is, in float, on whatever device TensorFlow finds."""

import itertools
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import tensorflow as tf

from emotion_tf.backbones import taps
from emotion_tf.backbones.spec import Network
from emotion_tf.engines.engine import Context, Item
from emotion_tf.system import parallel
from emotion_tf.vectors import Vectors


class KerasEngine:
    def __init__(self, network: Network) -> None:
        self.identity = f"keras/{network.identity}"
        self._batch_size = 64 if tf.config.list_physical_devices("GPU") else 8
        model = taps.vectors_only(network.build())
        signature = {name: tf.TensorSpec(tensor.shape) for name, tensor in model.input.items()}
        self._forward = tf.function(lambda inputs: taps.run(model, inputs), input_signature=[signature])

    def map(
        self, prepare: Callable[[Item], tuple[Context, Vectors | None]], items: Iterable[Item]
    ) -> Iterator[tuple[Context, Vectors | None]]:
        prepared = parallel.ordered_map(prepare, items, parallel.cores())
        while batch := list(itertools.islice(prepared, self._batch_size)):
            alike = itertools.groupby((inputs for _, inputs in batch if inputs), lambda x: x["pixels"].shape)
            outputs = itertools.chain.from_iterable(self._run(list(examples)) for _, examples in alike)
            for context, inputs in batch:
                yield context, inputs and next(outputs)

    def _run(self, examples: list[Vectors]) -> Iterator[Vectors]:
        stacked = {name: np.stack([example[name] for example in examples], dtype="f4") for name in examples[0]}
        outputs = {name: np.asarray(tensor, "f4") for name, tensor in self._forward(stacked).items()}
        for row in range(len(examples)):
            yield {name: values[row] for name, values in outputs.items()}
