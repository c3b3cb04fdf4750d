"""DETR-ResNet-50 (Carion et al., 2020, arXiv:2005.12872). Meta's weights are Apache-2.0."""

import dataclasses
from collections.abc import Mapping
from typing import TypeAlias

import keras
import numpy as np
from keras import layers, ops

from emotion_tf.backbones import layers as own_layers
from emotion_tf.backbones import taps, weights

Tensor: TypeAlias = keras.KerasTensor

_EPSILON = 1e-5
_RESNET = "model.backbone.conv_encoder.model."


@dataclasses.dataclass(frozen=True)
class Shape:
    blocks: tuple[int, ...] = (3, 4, 6, 3)
    width: int = 256
    depth: int = 6
    heads: int = 8
    mlp_width: int = 2048
    queries: int = 100
    classes: int = 92


PUBLISHED = Shape()


class Queries(layers.Layer):
    """The learned object queries, once for each picture in a batch."""

    def __init__(self, shape: Shape, name: str) -> None:
        super().__init__(name=name)
        self.table = self.add_weight((shape.queries, shape.width), "zeros", name="table")

    def call(self, batch: Tensor) -> Tensor:
        return ops.broadcast_to(self.table, (ops.shape(batch)[0], *self.table.shape))


def network(shape: Shape = PUBLISHED) -> keras.Model:
    """From `pixels` of any size, and their cells' `positions`, to each query's class `logits` and `boxes`.

    A box is its centre and size, as fractions of the picture. Layers are named as in the checkpoint.
    """
    pixels, x = taps.imagenet_input(None)
    positions = keras.Input((None, shape.width), name="positions")
    x = _resnet(x, shape)
    x = layers.Reshape((-1, x.shape[-1]))(x)
    memory = layers.Dense(shape.width, name="model.input_projection")(x)
    for index in range(shape.depth):
        name, placed = f"model.encoder.layers.{index}", memory + positions
        memory = _mlp(_attend(memory, placed, placed, memory, shape, f"{name}.self_attn"), shape, name)
    queries, placed = Queries(shape, "model.query_position_embeddings")(memory), memory + positions
    x = queries * 0.0
    for index in range(shape.depth):
        name, asking = f"model.decoder.layers.{index}", x + queries
        x = _attend(x, asking, asking, x, shape, f"{name}.self_attn")
        x = _mlp(_attend(x, x + queries, placed, memory, shape, f"{name}.encoder_attn"), shape, name)
    box = x = layers.LayerNormalization(epsilon=_EPSILON, name="model.decoder.layernorm")(x)
    for index in range(2):
        box = ops.relu(layers.Dense(shape.width, name=f"bbox_predictor.layers.{index}")(box))
    outputs = {
        "logits": layers.Dense(shape.classes, name="class_labels_classifier")(x),
        "boxes": ops.sigmoid(layers.Dense(4, name="bbox_predictor.layers.2")(box)),
    }
    return keras.Model({"pixels": pixels, "positions": positions}, outputs, name="detr")


def _resnet(x: Tensor, shape: Shape) -> Tensor:
    # After a ReLU, padding with zeros is as good as padding with minus infinity.
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(_convolve(x, 64, 7, 2, "conv1")))
    for stage, blocks in enumerate(shape.blocks):
        for block in range(blocks):
            name, filters, stride = f"layer{stage + 1}.{block}", 64 * 2**stage, 2 if stage and not block else 1
            shortcut = x if block else _convolve(x, 4 * filters, 1, stride, f"{name}.downsample.0", None)
            x = _convolve(_convolve(x, filters, 1, 1, f"{name}.conv1"), filters, 3, stride, f"{name}.conv2")
            x = _convolve(x, 4 * filters, 1, 1, f"{name}.conv3", None)
            x = own_layers.Residual(name=f"{name}.sum")(x, shortcut)
    return x


def _convolve(x: Tensor, filters: int, kernel: int, stride: int, name: str, activation: str | None = "relu") -> Tensor:
    x = layers.ZeroPadding2D(kernel // 2)(x) if kernel > 1 else x
    return layers.Conv2D(filters, kernel, stride, activation=activation, name=name)(x)


def _attend(x: Tensor, query: Tensor, key: Tensor, value: Tensor, shape: Shape, name: str) -> Tensor:
    sources = zip("qkv", (query, key, value), strict=True)
    projected = [layers.Dense(shape.width, name=f"{name}.{part}_proj")(source) for part, source in sources]
    found = layers.Dense(shape.width, name=f"{name}.out_proj")(own_layers.Attention(shape.heads)(*projected))
    return layers.LayerNormalization(epsilon=_EPSILON, name=f"{name}_layer_norm")(x + found)


def _mlp(x: Tensor, shape: Shape, name: str) -> Tensor:
    hidden = ops.relu(layers.Dense(shape.mlp_width, name=f"{name}.fc1")(x))
    x = x + layers.Dense(shape.width, name=f"{name}.fc2")(hidden)
    return layers.LayerNormalization(epsilon=_EPSILON, name=f"{name}.final_layer_norm")(x)


def load_weights(model: keras.Model, tensors: Mapping[str, np.ndarray]) -> None:
    """Fills the network from the hub's checkpoint. Its batch norms are frozen, and fold into the convolutions."""
    found = {}
    for layer in filter(lambda layer: layer.weights, model.layers):
        if isinstance(layer, layers.Conv2D):
            parts = weights.torch_normed_convolution(tensors, layer.name, _RESNET)
            found[layer.name] = weights.folded(*parts, epsilon=_EPSILON)
        elif isinstance(layer, Queries):
            found[layer.name] = [tensors[f"{layer.name}.weight"]]
        else:
            found[layer.name] = [value.squeeze() for value in weights.torch_layer(tensors, layer.name)]
    weights.assign(model, found)
