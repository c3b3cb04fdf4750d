"""Moving weights into and out of Keras models, with nothing left over and nothing left out."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from emotion_tf.errors import EmotionError

if TYPE_CHECKING:
    import keras


def torch_layer(tensors: Mapping[str, np.ndarray], name: str) -> list[np.ndarray]:
    """A PyTorch linear, convolution or norm layer's weight and bias, in Keras's axis order."""
    weight = tensors[f"{name}.weight"]
    return [weight.transpose(2, 3, 1, 0) if weight.ndim == 4 else weight.T, tensors[f"{name}.bias"]]


def torch_normed_convolution(tensors: Mapping[str, np.ndarray], name: str, prefix: str = "") -> list[np.ndarray]:
    """A convolution's kernel in a PyTorch ResNet, then its batch norm's scale, shift, mean and variance."""
    norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
    parts = (tensors[f"{prefix}{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var"))
    return [tensors[f"{prefix}{name}.weight"].transpose(2, 3, 1, 0), *parts]


def folded(kernel: np.ndarray, *norm: np.ndarray, epsilon: float) -> list[np.ndarray]:
    """The kernel and bias of one convolution that also does the work of the batch norm after it."""
    scale, shift, mean, variance = norm
    scale = scale / np.sqrt(variance + epsilon)
    return [kernel * scale, shift - mean * scale]


def assign(model: "keras.Model", by_layer: Mapping[str, Sequence[np.ndarray]]) -> None:
    """Sets every weight of `model` from lists of arrays, keyed by layer name."""
    restore(model, _flatten(by_layer))


def tensors_of(model: "keras.Model") -> dict[str, np.ndarray]:
    """Every weight, under the name that it has on disk."""
    return {name: np.asarray(variable.numpy(), order="C") for name, variable in variables_of(model).items()}


def variables_of(model: "keras.Model") -> dict[str, "keras.Variable"]:
    return _flatten({layer.name: layer.weights for layer in model.layers})


def restore(model: "keras.Model", tensors: Mapping[str, np.ndarray]) -> None:
    """The inverse of `tensors_of`. Any difference in names or shapes is fatal."""
    variables = variables_of(model)
    if strays := sorted(variables.keys() ^ tensors.keys()):
        raise EmotionError(f"the weights do not fit {model.name}: only one of them has {strays[:5]}")
    for name, variable in variables.items():
        if tuple(variable.shape) != tensors[name].shape:
            raise EmotionError(
                f"the weights do not fit {model.name}: expected {name} of shape "
                f"{tuple(variable.shape)}, got {tensors[name].shape}"
            )
        variable.assign(np.asarray(tensors[name], variable.dtype, order="C"))


def _flatten(by_layer: Mapping[str, Sequence["keras.Variable"]]) -> dict[str, "keras.Variable"]:
    return {f"{layer}/{index}": value for layer, values in by_layer.items() for index, value in enumerate(values)}
