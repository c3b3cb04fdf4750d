"""A researcher's own backbone, named as `module:function`."""

import importlib
import inspect
import os
import sys
from typing import TYPE_CHECKING

from emotion_tf.backbones.spec import Request
from emotion_tf.errors import EmotionError

if TYPE_CHECKING:
    import keras


def is_plugin(name: str) -> bool:
    return ":" in name


def build(name: str, request: Request) -> "keras.Model":
    """Calls the function for its model. Only a module that the user names may come from the working folder."""
    import keras

    from emotion_tf.backbones import taps

    module, _, function = name.partition(":")
    if request.weights:
        raise EmotionError(f"--weights does not apply to {name}: the function loads its own")
    if module.partition(".")[0] in sys.stdlib_module_names:
        raise EmotionError(f"expected a backbone from a module of your own; {module} is Python's")
    try:
        make = getattr(importlib.import_module(module), function)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise EmotionError(f"cannot import the backbone {name}: {error}. Is its folder on PYTHONPATH?") from error
    try:
        inspect.signature(make).bind()
    except TypeError as error:
        raise EmotionError(f"expected {name} to be a function without arguments: {error}") from error
    network = make()
    if not isinstance(network, keras.Model) or len(getattr(network, "inputs", None) or ()) != 1:
        raise EmotionError(f"expected {name} to return a built Keras model with one input; got {network!r}")
    shape = tuple(network.inputs[0].shape[1:])
    if len(shape) != 3 or shape[2] != 3 or not set(shape[:2]) <= {None, request.size}:
        raise EmotionError(f"{name} takes {shape}, not ({request.size}, {request.size}, 3): set --image_size")
    return taps.trunk_of(network, request.size, normalise=False)


def allow_working_folder() -> None:
    """Lets a backbone that the user has just named be found beside them, as `python -m` would."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
