"""An ONNX graph under construction, which knows the name of each Keras tensor."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import keras
import numpy as np
import onnx
from onnx import helper, numpy_helper

CONTRIB = "com.microsoft"


@dataclasses.dataclass(frozen=True)
class Levels:
    """A uint8 tensor that stands for (level - zero) * step. `padding` is still to be added around it."""

    name: str
    step: np.float32
    zero: np.uint8
    padding: int = 0

    @property
    def inputs(self) -> tuple[object, ...]:
        if self.padding:
            raise NotImplementedError("the lowering implements padding only before a convolution or a pool")
        return self.name, self.step, self.zero


@dataclasses.dataclass(frozen=True)
class Unwritten:
    """A product whose `columns` are written when they are wanted, so that a split of it copies nothing."""

    columns: Callable[[slice], str]


Value = str | Levels | Unwritten


class OnnxGraph:
    """`ranges` are the lowest and highest outputs of the layers that give uint8 maps, by name."""

    def __init__(self, int8: bool, ranges: Mapping[str, Sequence[float]]) -> None:
        self.int8, self.ranges = int8, ranges
        self.values: dict[int, Value] = {}
        self._proto = onnx.GraphProto()

    def add_input(self, tensor: object, name: str, shape: Sequence[int | None]) -> None:
        self.values[id(tensor)] = name
        self._proto.input.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))

    def add_output(self, tensor: keras.KerasTensor, name: str) -> None:
        self._proto.node.append(helper.make_node("Identity", [self._name(tensor)], [name]))
        self._proto.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, *tensor.shape[1:]]))

    def op(self, kind: str, *inputs: object, outputs: int = 1, **attributes: Any) -> Any:
        """Adds a node whose inputs are names, Keras tensors, variables or constants."""
        sources = [self._name(x) for x in inputs]
        names = [f"#{len(self._proto.node)}.{index}" for index in range(outputs)]
        self._proto.node.append(helper.make_node(kind, sources, names, **attributes))
        return names if outputs > 1 else names[0]

    def _name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        if isinstance(value, keras.KerasTensor) or id(value) in self.values:
            if isinstance(known := self.values[id(value)], Unwritten):
                known = self.values[id(value)] = known.columns(slice(None))
            return self.op("DequantizeLinear", *known.inputs) if isinstance(known, Levels) else known
        name = f"#constant{len(self._proto.initializer)}"
        array = np.asarray(value)
        array = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        self._proto.initializer.append(numpy_helper.from_array(array, name))
        return name

    def serialise(self, name: str) -> bytes:
        self._proto.name = name
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(self._proto, opset_imports=opsets, ir_version=10).SerializeToString()
