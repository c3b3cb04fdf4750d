"""Settings that TensorFlow and Keras read once, as they are imported."""

import os


def configure() -> None:
    """Selects the TensorFlow backend and silences its start-up notices, unless the user has chosen."""
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Slower here on the CPU, and it announces itself on stderr whatever the log level.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
