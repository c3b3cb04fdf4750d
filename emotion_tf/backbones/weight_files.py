"""Finds the PyTorch checkpoint that a user names: a file, a folder, or a repository on the hub."""

import hashlib
import re
from pathlib import Path

import numpy as np
import safetensors.numpy

from emotion_tf.cache import downloads, location
from emotion_tf.errors import EmotionError
from emotion_tf.system import atomic

FILE_NAME = "model.safetensors"
_PICKLES = (".tar", ".pth", ".pt")
_PLACES365 = "http://places2.csail.mit.edu/models_places365"


def locate(name: str) -> Path:
    path = Path(name).expanduser()
    if not path.exists() and path.suffix.lower() not in _PICKLES and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        return downloads.fetch_latest(name, FILE_NAME)
    path = path / FILE_NAME if path.is_dir() else path
    if not path.is_file() and "places365" in path.name:
        raise EmotionError(
            f"{path} does not exist. Places365's authors publish it at {_PLACES365}/{path.name}: download it to "
            "that place, or name yours with --context_weights=FILE. To do without it, an empty --context_weights= "
            "takes ImageNet's weights"
        )
    if not path.is_file():
        raise EmotionError(
            f"expected a hub name, a file of weights or a folder with {FILE_NAME}; {path} is none of them"
        )
    return _converted(path) if path.suffix.lower() in _PICKLES else path


def _converted(pickled: Path) -> Path:
    """PyTorch's own format, as Places365's ResNets come, as safetensors in the cache. Its pickle is never run."""
    path = location.writable("models/converted") / f"{hashlib.sha256(pickled.read_bytes()).hexdigest()}.safetensors"
    if not path.exists():
        try:
            import torch
        except ImportError as error:
            raise EmotionError(f"reading {pickled} needs PyTorch, this once: pip install torch") from error
        try:
            stored = torch.load(pickled, map_location="cpu", weights_only=True)
            state = stored.get("state_dict", stored)
            tensors = {name.removeprefix("module."): value.contiguous().numpy() for name, value in state.items()}
        except Exception as error:  # PyTorch fails on other files with errors of every type.
            raise EmotionError(f"{pickled} is damaged, or holds more than a PyTorch network's weights") from error
        with atomic.staged(path) as scratch:
            safetensors.numpy.save_file(tensors, scratch)
    return path


def read(name: str) -> dict[str, np.ndarray]:
    path = locate(name)
    try:
        return safetensors.numpy.load_file(path)
    except (safetensors.SafetensorError, TypeError) as error:
        raise EmotionError(f"{path} is not a safetensors file of float32 or float16 weights: {error}") from error
