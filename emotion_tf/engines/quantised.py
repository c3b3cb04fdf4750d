"""The int8 forms of operations: products scaled token by token, and convolutions within measured ranges."""

import dataclasses
from typing import Any

import keras
import numpy as np

from emotion_tf.engines import arguments
from emotion_tf.engines.onnx_graph import CONTRIB, Levels, OnnxGraph, Unwritten

# Products of 8-bit activations and 7-bit weights cannot saturate AVX2's 16-bit pair sums.
_WEIGHT_LEVELS = 63
# GELU never goes below -0.17, so nearly all of the 256 levels can go to positive values.
_GELU_MINIMUM, _GELU_ZERO = -0.171, 20


def product(graph: OnnxGraph, x: keras.KerasTensor, kernel: np.ndarray, *bias: np.ndarray) -> Unwritten:
    """Scales each token by its own maximum: one scale for all lets outlier tokens flatten the rest."""
    highest = graph.op("ReduceMax", x, [0, 2], keepdims=0)
    if type(x._keras_history.operation).__name__ == "Gelu":
        zero, lowest_step = _GELU_ZERO, -_GELU_MINIMUM / _GELU_ZERO
    else:
        zero, lowest_step = 128, graph.op("Div", graph.op("ReduceMin", x, [0, 2], keepdims=0), -128.0)
    step = graph.op("Max", graph.op("Div", highest, 255.0 - zero), lowest_step, 1e-12)
    levels = graph.op("QuantizeLinear", x, step, graph.op("Expand", np.uint8(zero), graph.op("Shape", step)), axis=1)
    token_steps = graph.op("Unsqueeze", step, [1])

    def columns(span: slice) -> str:
        kernel_levels, kernel_step = _by_channel(kernel[:, span])
        inputs = levels, kernel_levels, 1.0, kernel_step, np.uint8(zero)
        found = graph.op("Mul", graph.op("MatMulIntegerToFloat", *inputs, domain=CONTRIB), token_steps)
        return graph.op("Add", found, bias[0][span]) if bias else found

    return Unwritten(columns)


def padding(graph: OnnxGraph, layer: Any, _: object, x: keras.KerasTensor) -> Levels:
    if np.ptp(layer.padding):
        raise arguments.refuse(layer, f"the uneven padding={layer.padding}")
    source = _levels(graph, x)
    return dataclasses.replace(source, padding=source.padding + layer.padding[0][0])


def convolution(graph: OnnxGraph, layer: Any, _: object, x: keras.KerasTensor) -> Levels:
    if layer.activation not in (keras.activations.linear, keras.activations.relu):
        raise arguments.refuse(layer, "the activation")
    rectified = layer.activation is keras.activations.relu
    return _convolved(graph, layer, _levels(graph, x), layer.get_weights(), layer.strides, rectified)


def normed_convolution(graph: OnnxGraph, layer: Any, _: object, x: keras.KerasTensor) -> Levels:
    source = _levels(graph, x)
    padded = dataclasses.replace(source, padding=source.padding + layer.margin)
    return _convolved(graph, layer, padded, layer.folded(), layer.convolution.strides, layer.rectified)


def _convolved(
    graph: OnnxGraph, layer: Any, source: Levels, weights: list[np.ndarray], strides: tuple[int, int], rectified: bool
) -> Levels:
    """A ReLU needs no operation: its range starts at zero, and the levels stop there."""
    scale = _scale(graph, layer)
    if rectified and scale[1]:
        raise arguments.refuse(layer, "the activation, in this range,")
    kernel, kernel_step = _by_channel(weights[0])
    bias = np.rint(weights[1].astype(float) / (source.step * kernel_step)).clip(-(2**30), 2**30)
    name = graph.op(
        "QLinearConv",
        *(
            source.name,
            source.step,
            source.zero,
            kernel.transpose(3, 2, 0, 1),
            kernel_step,
            np.zeros(len(bias), np.int8),
        ),
        *(*scale, bias.astype(np.int32)),
        strides=strides,
        pads=[source.padding] * 4,
        channels_last=1,
        domain=CONTRIB,
    )
    return Levels(name, *scale)


def residual(graph: OnnxGraph, layer: Any, _: object, first: keras.KerasTensor, second: keras.KerasTensor) -> Levels:
    sources, scale = (*_levels(graph, first).inputs, *_levels(graph, second).inputs), _scale(graph, layer)
    return Levels(graph.op("QLinearAdd", *sources, *scale, domain=CONTRIB), *scale)


def max_pool(graph: OnnxGraph, layer: Any, _: object, x: keras.KerasTensor) -> Levels:
    source = _levels(graph, x)
    if source.padding and source.zero:  # Only among values that are never negative is a zero the lowest.
        raise arguments.refuse(layer, "padding around negative values")
    window = {"kernel_shape": layer.pool_size, "strides": layer.strides, "pads": [source.padding] * 4}
    return Levels(graph.op("NhwcMaxPool", source.name, **window, domain=CONTRIB), source.step, source.zero)


def _by_channel(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    step = np.maximum(np.abs(kernel).reshape(-1, kernel.shape[-1]).max(axis=0), 1e-6) / _WEIGHT_LEVELS
    return np.rint(kernel / step).astype(np.int8), step


def _scale(graph: OnnxGraph, layer: Any) -> tuple[np.float32, np.uint8]:
    low, high = graph.ranges[layer.name]
    step = (high - low) / 255
    return np.float32(step), np.uint8(round(-low / step))


def _levels(graph: OnnxGraph, x: keras.KerasTensor) -> Levels:
    if isinstance(known := graph.values[id(x)], Levels):
        return known
    scale = _scale(graph, x._keras_history.operation)
    return Levels(graph.op("QuantizeLinear", x, *scale), *scale)
