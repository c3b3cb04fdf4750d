"""ONNX Runtime sessions over graphs for one example."""

import os

import numpy as np

from emotion_tf.vectors import Vectors

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read when the library loads.

import onnxruntime


class Session:
    """Runs one example at a time. Several threads may call it at once."""

    def __init__(self, graph: bytes | str, threads: int = 1, weights: Vectors | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._outputs = [output.name for output in self._session.get_outputs()]
        self._inputs = [tensor.name for tensor in self._session.get_inputs()]
        self._weights = weights or {}

    def __call__(self, example: Vectors) -> Vectors:
        feeds = {
            name: self._weights[name] if name in self._weights else example[name][None].astype(np.float32)
            for name in self._inputs
        }
        outputs = self._session.run(None, feeds)
        # A copy, since a view would keep the runtime's buffer alive.
        return {name: output[0].copy() for name, output in zip(self._outputs, outputs, strict=True)}
