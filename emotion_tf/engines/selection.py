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


def has_idle_gpu() -> bool:
    """Whether NVIDIA's driver is here while TensorFlow sees no GPU, as happens without CUDA's libraries."""
    return _has_driver() and not _has_gpu()


def _has_driver() -> bool:
    """A user who has hidden every GPU counts as having none."""
    return bool(shutil.which("nvidia-smi")) and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")


def _has_gpu() -> bool:
    if not _has_driver():  # Asking TensorFlow takes seconds.
        return False
    import tensorflow as tf

    return bool(tf.config.list_physical_devices("GPU"))
