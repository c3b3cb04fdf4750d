"""Settings that TensorFlow and Keras read once, as they are imported."""

import importlib
import os
import platform
import sys

_ONEDNN = "TF_ENABLE_ONEDNN_OPTS"
_USER_CHOSE_ONEDNN = _ONEDNN in os.environ


def configure() -> None:
    """Selects the TensorFlow backend and silences its start-up notices, unless the user has chosen."""
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault(_ONEDNN, "0")  # It announces itself on stderr, whatever the log level.


def load_for_backbones() -> None:
    """Imports TensorFlow with oneDNN's kernels, which run convolutional networks a quarter faster on x86."""
    configure()
    if "tensorflow" in sys.modules or _USER_CHOSE_ONEDNN or platform.machine() != "x86_64":
        return
    os.environ[_ONEDNN] = "1"
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            importlib.import_module("tensorflow")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
