"""Derives an ONNX graph for one example from a Keras functional model, operation by operation.

Keras's own exporter needs minutes and over ten gigabytes for a transformer; this needs seconds.
"""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import onnx
from onnx import helper, numpy_helper

from emotion_tf.backbones import taps, weights

_CONTRIB = "com.microsoft"
# Products of 8-bit activations and 7-bit weights cannot saturate AVX2's 16-bit pair sums.
_WEIGHT_LEVELS = 63
_MIN_INT8_WIDTH = 64
# GELU never goes below -0.17, so nearly all of the 256 levels can go to positive values.
_GELU_MINIMUM, _GELU_ZERO = -0.171, 20


def lower(model: keras.Model, *, int8: bool = False, weightless: bool = False) -> bytes:
    """A serialised graph. A `weightless` one takes the model's weights as inputs, by their names on disk."""
    graph = _Graph(int8)
    if weightless:
        for name, variable in weights.variables_of(model).items():
            graph.add_input(variable, name, variable.shape)
    for name, tensor in model.input.items():
        graph.add_input(tensor, name, _shape(tensor))
    for node in taps.calls_in_order(model):
        graph.add_call(node)
    for name, tensor in model.output.items():
        graph.add_output(tensor, name)
    return graph.serialise(model.name)


def _shape(tensor: keras.KerasTensor) -> list[int]:
    return [1, *tensor.shape[1:]]


class _Graph:
    """An ONNX graph under construction, which knows the name of each Keras tensor."""

    def __init__(self, int8: bool) -> None:
        self.int8 = int8
        self._proto = onnx.GraphProto()
        self._names: dict[int, str] = {}

    def add_input(self, tensor: object, name: str, shape: Sequence[int]) -> None:
        self._names[id(tensor)] = name
        self._proto.input.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))

    def add_output(self, tensor: keras.KerasTensor, name: str) -> None:
        self._proto.node.append(helper.make_node("Identity", [self._name(tensor)], [name]))
        self._proto.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, _shape(tensor)))

    def add_call(self, node: Any) -> None:
        rule = _RULES[type(node.operation).__name__]
        results = rule(self, node.operation, node.outputs, *node.arguments.args)
        for tensor, name in zip(node.outputs, keras.tree.flatten(results), strict=True):
            self._names[id(tensor)] = name

    def op(self, kind: str, *inputs: object, outputs: int = 1, **attributes: Any) -> Any:
        """Adds a node whose inputs are names, Keras tensors, variables or constants."""
        names = [f"#{len(self._proto.node)}.{index}" for index in range(outputs)]
        self._proto.node.append(helper.make_node(kind, [self._name(x) for x in inputs], names, **attributes))
        return names if outputs > 1 else names[0]

    def _name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        if isinstance(value, keras.KerasTensor) or id(value) in self._names:
            return self._names[id(value)]
        name = f"#constant{len(self._proto.initializer)}"
        array = np.asarray(value)
        array = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        self._proto.initializer.append(numpy_helper.from_array(array, name))
        return name

    def serialise(self, name: str) -> bytes:
        self._proto.name = name
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(self._proto, opset_imports=opsets, ir_version=10).SerializeToString()


def _dense(graph: _Graph, layer: Any, _: object, x: keras.KerasTensor) -> str:
    # A product with one row is bound by memory, and gains too little to be worth rounding.
    if graph.int8 and x.ndim == 3 and min(layer.kernel.shape) >= _MIN_INT8_WIDTH:
        product = _int8_product(graph, x, layer.kernel.numpy())
    else:
        product = graph.op("MatMul", x, layer.kernel)
    return _finish(graph, layer, product)


def _int8_product(graph: _Graph, x: keras.KerasTensor, kernel: np.ndarray) -> str:
    """Scales each token by its own maximum: one scale for all lets outlier tokens flatten the rest."""
    highest = graph.op("ReduceMax", x, [0, 2], keepdims=0)
    if type(x._keras_history.operation).__name__ == "Gelu":
        zero, lowest_step = _GELU_ZERO, -_GELU_MINIMUM / _GELU_ZERO
    else:
        zero, lowest_step = 128, graph.op("Div", graph.op("ReduceMin", x, [0, 2], keepdims=0), -128.0)
    step = graph.op("Max", graph.op("Div", highest, 255.0 - zero), lowest_step, 1e-12)
    levels = graph.op("QuantizeLinear", x, step, np.full(x.shape[1], zero, np.uint8), axis=1)
    kernel_step = np.maximum(np.abs(kernel).max(axis=0), 1e-12) / _WEIGHT_LEVELS
    kernel_levels = np.rint(kernel / kernel_step).astype(np.int8)
    product = graph.op("MatMulIntegerToFloat", levels, kernel_levels, 1.0, kernel_step, np.uint8(zero), domain=_CONTRIB)
    return graph.op("Mul", product, graph.op("Unsqueeze", step, [1]))


def _finish(graph: _Graph, layer: Any, product: str) -> str:
    if layer.activation is not keras.activations.linear:
        raise NotImplementedError(f"{layer.name}: apply its activation as an operation of its own")
    return product if layer.bias is None else graph.op("Add", product, layer.bias)


def _patches(graph: _Graph, layer: Any, outputs: Sequence[keras.KerasTensor], x: keras.KerasTensor) -> str:
    if layer.kernel_size != layer.strides:
        raise NotImplementedError(f"{layer.name}: only convolutions over separate patches are covered")
    _, rows, columns, filters = outputs[0].shape
    grid = graph.op("Reshape", x, [rows, layer.kernel_size[0], columns, -1])
    patches = graph.op("Reshape", graph.op("Transpose", grid, perm=[0, 2, 1, 3]), [1, rows, columns, -1])
    return _finish(graph, layer, graph.op("MatMul", patches, graph.op("Reshape", layer.kernel, [-1, filters])))


def _layer_norm(graph: _Graph, layer: Any, _: object, x: keras.KerasTensor) -> str:
    affine = [layer.gamma, layer.beta] if layer.scale else [np.ones(x.shape[-1])]
    return graph.op("LayerNormalization", x, *affine, epsilon=layer.epsilon)


def _split(graph: _Graph, call: Any, outputs: Sequence[keras.KerasTensor], x: keras.KerasTensor) -> list[str]:
    sizes = [tensor.shape[call.axis] for tensor in outputs]
    return graph.op("Split", x, sizes, axis=call.axis, outputs=len(sizes))


# Each rule takes the graph, the Keras operation, its output tensors, and then its arguments.
_RULES: dict[str, Callable[..., str | list[str]]] = {
    "Add": lambda graph, _, __, a, b: graph.op("Add", a, b),
    "Concatenate": lambda graph, call, _, parts: graph.op("Concat", *parts, axis=call.axis),
    "Conv2D": _patches,
    "Dense": _dense,
    "Dropout": lambda graph, _, __, x: graph.op("Identity", x),
    "EinsumDense": lambda graph, layer, _, x: _finish(
        graph, layer, graph.op("Einsum", x, layer.kernel, equation=layer.equation)
    ),
    "Gain": lambda graph, layer, _, x: graph.op("Mul", x, layer.gain),
    "Gelu": lambda graph, call, _, x: graph.op("Gelu", x, approximate="tanh" if call.approximate else "none"),
    "LayerNormalization": _layer_norm,
    "Matmul": lambda graph, _, __, a, b: graph.op("MatMul", a, b),
    "Mean": lambda graph, call, _, x: graph.op("ReduceMean", x, call.axis, keepdims=int(call.keepdims)),
    "Multiply": lambda graph, _, __, a, b: graph.op("Mul", a, b),
    "Rescaling": lambda graph, layer, _, x: graph.op(
        "Add", graph.op("Mul", x, np.float32(layer.scale)), np.float32(layer.offset)
    ),
    "Reshape": lambda graph, _, outputs, x: graph.op("Reshape", x, _shape(outputs[0])),
    "Shift": lambda graph, layer, _, x: graph.op("Add", x, layer.offset),
    "Softmax": lambda graph, call, _, x: graph.op("Softmax", x, axis=call.axis),
    "Split": _split,
    "Transpose": lambda graph, call, _, x: graph.op("Transpose", x, perm=call.axes),
}
