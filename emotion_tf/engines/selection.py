"""Picks the engine for a network."""

import os
import shutil

from emotion_tf.backbones.spec import Network
from emotion_tf.engines.engine import Engine
from emotion_tf.errors import EmotionError
from emotion_tf.system import framework

ENGINES = ("auto", "int8", "keras")


def engine_for(network: Network, choice: str = "auto") -> Engine:
    """int8 on the CPU; Keras where there is a GPU, or the fast path does not cover the network."""
    if choice not in ENGINES:
        raise EmotionError(f"expected one of the engines {', '.join(ENGINES)}; got {choice!r}")
    if choice == "int8" and not network.has_fast_path:
        raise EmotionError("the int8 engine does not cover this backbone: use --engine=auto")
    if choice == "int8" or (choice == "auto" and network.has_fast_path and not _has_gpu()):
        from emotion_tf.engines.int8 import Int8Engine

        return Int8Engine(network)
    framework.load_for_backbones()
    from emotion_tf.engines.keras_engine import KerasEngine

    return KerasEngine(network)


def _has_gpu() -> bool:
    # Asking TensorFlow takes seconds, so it is asked only where NVIDIA's driver is installed.
    if not shutil.which("nvidia-smi") or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    import tensorflow as tf

    return bool(tf.config.list_physical_devices("GPU"))
