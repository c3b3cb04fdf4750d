"""Refuses an operation whose arguments the lowering would otherwise pass over."""

import inspect
import re
from typing import Any

import numpy as np

# Arguments that change nothing at inference.
_HARMLESS = re.compile(
    r"name|dtype|trainable|.*_(initializer|regularizer|constraint)|momentum|synchronized|seed|sorted"
)
# Those that each rule reads. Any other must have its default, or the value in `_REQUIRED`.
_IMPLEMENTED = {
    "BatchNormalization": ("epsilon",),
    "Concatenate": ("axis",),
    "Conv2D": ("strides", "activation"),
    "Dense": ("activation", "use_bias"),
    "Dropout": ("noise_shape",),
    "EinsumDense": ("activation", "bias_axes"),
    "Flip": ("axis",),
    "Gelu": ("approximate",),
    "LayerNormalization": ("epsilon", "center", "scale"),
    "MaxPooling2D": ("pool_size", "strides"),
    "Patches": ("strides", "activation", "use_bias"),
    "Rescaling": ("offset",),
    "Softmax": ("axis",),
    "Split": ("axis",),
    "Transpose": ("axes",),
    "ZeroPadding2D": ("padding",),
    **dict.fromkeys(("Max", "Mean", "Sum"), ("axis", "keepdims")),
}
_REQUIRED = {"data_format": "channels_last"}
_UNSET_KEYWORDS = {"training": (None, False), "mask": (None,)}


def refuse(operation: Any, what: str) -> NotImplementedError:
    return NotImplementedError(f"the lowering does not implement {what} of {type(operation).__name__} {operation.name}")


def check(operation: Any, keywords: dict[str, Any]) -> None:
    """`keywords` are those of the call; the constructor's are read from the operation."""
    for name, value in keywords.items():
        if not any(value is unset for unset in _UNSET_KEYWORDS.get(name, ())):
            raise refuse(operation, f"the keyword {name}")
    implemented = _IMPLEMENTED.get(type(operation).__name__, ())
    for name, parameter in inspect.signature(type(operation).__init__).parameters.items():
        if parameter.default is parameter.empty or _HARMLESS.fullmatch(name):
            continue
        expected, value = _REQUIRED.get(name, parameter.default), getattr(operation, name, parameter.default)
        if name in implemented:
            if value is None and name in ("axis", "axes"):
                raise refuse(operation, f"{name}=None")
        elif np.ravel(value).tolist() != np.ravel(expected).tolist():
            raise refuse(operation, f"{name}={value!r}")
