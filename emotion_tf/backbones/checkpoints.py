"""Finds the PyTorch checkpoint that a user names: a file, a folder, or a repository on the hub."""

import re
from pathlib import Path

import numpy as np
import safetensors.numpy

from emotion_tf import hub
from emotion_tf.errors import EmotionError

FILE_NAME = "model.safetensors"


def locate(name: str) -> Path:
    path = Path(name).expanduser()
    if not path.exists() and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        return hub.fetch_latest(name, FILE_NAME)
    path = path / FILE_NAME if path.is_dir() else path
    if not path.is_file():
        raise EmotionError(f"expected a hub name, a safetensors file or a folder with {FILE_NAME}; {path} is none")
    return path


def read(name: str) -> dict[str, np.ndarray]:
    path = locate(name)
    try:
        return safetensors.numpy.load_file(path)
    except (safetensors.SafetensorError, TypeError) as error:
        raise EmotionError(f"{path} is not a safetensors file of float32 or float16 weights: {error}") from error
