"""Derives an ONNX graph for one example from a Keras functional model, operation by operation.

Keras's own exporter needs minutes and over ten gigabytes for a transformer; this needs seconds.
"""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import keras
import numpy as np

from emotion_tf.backbones import taps, weights
from emotion_tf.engines import arguments, quantised
from emotion_tf.engines.onnx_graph import CONTRIB, OnnxGraph, Unwritten, Value

_MIN_INT8_WIDTH = 64


def lower(
    model: keras.Model,
    *,
    int8: bool = False,
    ranges: Mapping[str, Sequence[float]] | None = None,
    weightless: bool = False,
) -> bytes:
    """A serialised graph. A `weightless` one takes the model's weights as inputs, by their names on disk."""
    graph = OnnxGraph(int8, ranges or {})
    if weightless:
        for name, variable in weights.variables_of(model).items():
            graph.add_input(variable, name, variable.shape)
    for name, tensor in model.input.items():
        graph.add_input(tensor, name, [1, *tensor.shape[1:]])
    for node in taps.calls_in_order(model):
        if not (rule := _RULES.get(type(node.operation).__name__)):
            raise arguments.refuse(node.operation, "any form")
        arguments.check(node.operation, node.arguments.kwargs)
        results = rule(graph, node.operation, node.outputs, *node.arguments.args)
        for tensor, value in zip(node.outputs, results if isinstance(results, list) else [results], strict=True):
            graph.values[id(tensor)] = value
    for name, tensor in model.output.items():
        graph.add_output(tensor, name)
    return graph.serialise(model.name)


def _dense(graph: OnnxGraph, layer: Any, _: object, x: keras.KerasTensor) -> Value:
    # A product with one row is bound by memory, and gains too little to be worth rounding.
    is_large = x.ndim == 3 and min(layer.kernel.shape) >= _MIN_INT8_WIDTH
    if graph.int8 and is_large and layer.activation is keras.activations.linear:
        return quantised.product(graph, x, *layer.get_weights())
    return _finish(graph, layer, graph.op("MatMul", x, layer.kernel))


def _finish(graph: OnnxGraph, layer: Any, product: str) -> str:
    if layer.activation is not keras.activations.linear:
        raise arguments.refuse(layer, "the activation")
    return product if layer.bias is None else graph.op("Add", product, layer.bias)


def _patches(graph: OnnxGraph, layer: Any, outputs: Sequence[keras.KerasTensor], x: keras.KerasTensor) -> str:
    if layer.strides != layer.kernel_size:
        raise arguments.refuse(layer, f"strides={layer.strides}")
    _, rows, columns, filters = outputs[0].shape
    grid = graph.op("Reshape", x, [rows, layer.kernel_size[0], columns, -1])
    patches = graph.op("Reshape", graph.op("Transpose", grid, perm=[0, 2, 1, 3]), [1, rows, columns, -1])
    return _finish(graph, layer, graph.op("MatMul", patches, graph.op("Reshape", layer.kernel, [-1, filters])))


def _layer_norm(graph: OnnxGraph, layer: Any, _: object, x: keras.KerasTensor) -> str:
    affine = [layer.gamma if layer.scale else np.ones(x.shape[-1]), *[layer.beta] * layer.center]
    return graph.op("LayerNormalization", x, *affine, epsilon=layer.epsilon)


def _reduction(kind: str, graph: OnnxGraph, call: Any, _: object, x: keras.KerasTensor) -> str:
    return graph.op(kind, x, np.ravel(call.axis), keepdims=int(call.keepdims))


def _split(graph: OnnxGraph, call: Any, outputs: Sequence[keras.KerasTensor], x: keras.KerasTensor) -> list[str]:
    sizes = [tensor.shape[call.axis] for tensor in outputs]
    if isinstance(product := graph.values[id(x)], Unwritten) and call.axis % x.ndim == x.ndim - 1:
        return [product.columns(slice(*ends)) for ends in itertools.pairwise(itertools.accumulate(sizes, initial=0))]
    return graph.op("Split", x, sizes, axis=call.axis, outputs=len(sizes))


# Each rule takes the graph, the Keras operation, its output tensors, and then its arguments.
_RULES: dict[str, Callable[..., Value | list[str]]] = {
    "Add": lambda graph, _, __, a, b: graph.op("Add", a, b),
    "Attention": lambda graph, layer, _, query, key, value, bias="": graph.op(
        "MultiHeadAttention", query, key, value, "", "", bias, num_heads=layer.heads, domain=CONTRIB
    ),
    "BatchNormalization": lambda graph, layer, _, x: graph.op(
        "BatchNormalization",
        x,
        layer.gamma,
        layer.beta,
        layer.moving_mean,
        layer.moving_variance,
        epsilon=layer.epsilon,
    ),
    "Concatenate": lambda graph, call, _, parts: graph.op("Concat", *parts, axis=call.axis),
    "Conv2D": quantised.convolution,
    "Dense": _dense,
    "Divide": lambda graph, _, __, a, b: graph.op("Div", a, b),
    "Dropout": lambda graph, _, __, x: graph.op("Identity", x),
    "EinsumDense": lambda graph, layer, _, x: _finish(
        graph, layer, graph.op("Einsum", x, layer.kernel, equation=layer.equation)
    ),
    "Flip": lambda graph, call, _, x: graph.op("Gather", x, np.arange(x.shape[call.axis])[::-1], axis=call.axis),
    "Gain": lambda graph, layer, _, x: graph.op("Mul", x, layer.gain),
    "Gelu": lambda graph, call, _, x: graph.op("Gelu", x, approximate="tanh" if call.approximate else "none"),
    "GlobalAveragePooling2D": lambda graph, _, __, x: graph.op("ReduceMean", x, [1, 2], keepdims=0),
    "Greater": lambda graph, _, __, a, b: graph.op("Greater", a, b),
    "LayerNormalization": _layer_norm,
    "Log": lambda graph, _, __, x: graph.op("Log", x),
    "Matmul": lambda graph, _, __, a, b: graph.op("MatMul", a, b),
    "Max": functools.partial(_reduction, "ReduceMax"),
    "MaxPooling2D": quantised.max_pool,
    "Mean": functools.partial(_reduction, "ReduceMean"),
    "Multiply": lambda graph, _, __, a, b: graph.op("Mul", a, b),
    "NormedConvolution": quantised.normed_convolution,
    "OneHot": lambda graph, call, _, x: graph.op("OneHot", x, call.num_classes, [0.0, 1.0]),
    "Patches": _patches,
    "Power": lambda graph, _, __, a, b: graph.op("Pow", a, b),
    "Queries": lambda graph, layer, _, __: graph.op("Unsqueeze", layer.table, [0]),
    "Relu": lambda graph, _, __, x: graph.op("Relu", x),
    "Rescaling": lambda graph, layer, _, x: graph.op(
        "Add", graph.op("Mul", x, np.float32(layer.scale)), np.float32(layer.offset)
    ),
    "Reshape": lambda graph, _, outputs, x: graph.op("Reshape", x, [1, *(size or -1 for size in outputs[0].shape[1:])]),
    "Residual": quantised.residual,
    "Shift": lambda graph, layer, _, x: graph.op("Add", x, layer.offset),
    "Sigmoid": lambda graph, _, __, x: graph.op("Sigmoid", x),
    "Softmax": lambda graph, call, _, x: graph.op("Softmax", x, axis=call.axis),
    "Split": _split,
    "Subtract": lambda graph, _, __, a, b: graph.op("Sub", a, b),
    "Sum": functools.partial(_reduction, "ReduceSum"),
    "Tile": lambda graph, call, _, x: graph.op("Tile", x, call.repeats),
    "TopK": lambda graph, call, _, x: graph.op("TopK", x, [call.k], outputs=2),
    "Transpose": lambda graph, call, _, x: graph.op("Transpose", x, perm=call.axes),
    "Where": lambda graph, _, __, *arguments: graph.op("Where", *arguments),
    "ZeroPadding2D": quantised.padding,
}
