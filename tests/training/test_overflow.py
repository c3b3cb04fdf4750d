"""A process of its own, since logical devices must be set before TensorFlow first runs."""

import json
import subprocess
import sys

import pytest

SCRIPT = """
import json, pathlib, sys
import keras, numpy as np, tensorflow as tf
from emotion_tf.labels import Kind, Target
from emotion_tf.training import checkpoints, cluster, loop, losses

workers, seen = cluster.start("mirrored", cpu_devices=2), []
with workers.strategy.scope():
    x = keras.Input((1,), name="x")
    layer = keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros", dtype="mixed_float16")
    network = keras.Model({"x": x}, {"output0": layer(x)})
    optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.5), initial_scale=1024.0)
    objective = losses.Objective([Target("t", Kind.NUMBER)], {"t": 1.0})
# A row goes to each replica. Scaled, the second row of the first batch is past float16's range.
labels = {"output0": np.float32([[[1], [1000]], [[1], [3]]]), losses.WEIGHT: np.ones((2, 2), "f4")}
batches = lambda feed: tf.data.Dataset.from_tensor_slices(({"x": np.ones((2, 2, 1), "f4")}, labels))
note = lambda step: seen.append([float(layer.kernel.numpy()[0, 0]), float(optimizer.dynamic_scale.numpy())])
saved = checkpoints.Checkpoints(pathlib.Path(sys.argv[1], "checkpoint"), {}, 0)
problem = loop.Problem(network, objective, optimizer, batches, loop.Schedule(1, 2, 2))
loop.fit(problem, workers, saved, note, lambda *_: None)
print(json.dumps(seen))
"""


@pytest.mark.slow
def test_an_overflow_on_the_second_replica_alone_skips_the_step_and_lowers_the_scale(tmp_path):
    done = subprocess.run([sys.executable, "-c", SCRIPT, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [[0, 512], [2, 512]]
