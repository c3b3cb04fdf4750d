"""ConvNeXt V2 (Woo et al., 2023, arXiv:2301.00808). Meta's weights are CC BY-NC 4.0."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import keras
import numpy as np
from keras import layers, ops

from emotion_tf.backbones import taps, weights
from emotion_tf.errors import EmotionError

Tensor: TypeAlias = keras.KerasTensor

_EPSILON = 1e-6
# From transformers' names to timm's, in order.
_RENAMES = (
    (r"^convnextv2\.", ""),
    (r"^embeddings\.patch_embeddings", "stem.0"),
    (r"^embeddings\.layernorm", "stem.1"),
    (r"^layernorm", "head.norm"),
    (r"^encoder\.", ""),
    ("downsampling_layer", "downsample"),
    (r"\.layers\.", ".blocks."),
    ("dwconv", "conv_dw"),
    ("layernorm", "norm"),
    ("pwconv", "mlp.fc"),
    (r"(?<=\d)\.grn", ".mlp.grn"),
)


@keras.saving.register_keras_serializable("emotion_tf")
class Block(layers.Layer):
    """A depthwise convolution, then an MLP with global response normalisation (GRN), as a residual."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        width, normal = input_shape[-1], keras.initializers.TruncatedNormal
        self.depthwise = self.add_weight((7, 7, width, 1), normal(stddev=0.02), name="depthwise")
        self.depthwise_bias = self.add_weight((width,), "zeros", name="depthwise_bias")
        self.norm_scale = self.add_weight((width,), "ones", name="norm_scale")
        self.norm_bias = self.add_weight((width,), "zeros", name="norm_bias")
        self.expand = self.add_weight((width, 4 * width), normal(stddev=0.02), name="expand")
        self.expand_bias = self.add_weight((4 * width,), "zeros", name="expand_bias")
        self.grn_scale = self.add_weight((4 * width,), "zeros", name="grn_scale")
        self.grn_bias = self.add_weight((4 * width,), "zeros", name="grn_bias")
        self.project = self.add_weight((4 * width, width), normal(stddev=0.02), name="project")
        self.project_bias = self.add_weight((width,), "zeros", name="project_bias")

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape

    def call(self, inputs: keras.KerasTensor) -> keras.KerasTensor:
        x = ops.depthwise_conv(inputs, self.depthwise, padding="same")
        x = _product(_norm(x, self.depthwise_bias.value, self.norm_scale.value, self.norm_bias.value), self.expand)
        x = _product(_gelu_grn(x, self.expand_bias.value, self.grn_scale.value, self.grn_bias.value), self.project)
        return inputs + (x + self.project_bias)


def _compiled(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """XLA fuses runs of small steps well. On a CPU its convolutions and products are slow, so they stay out."""
    if keras.config.backend() != "tensorflow":
        return function
    import tensorflow as tf

    return tf.function(function, jit_compile=True, autograph=False)


def _product(x: Tensor, kernel: Tensor) -> Tensor:
    rows = ops.reshape(x, (-1, x.shape[-1]))  # One large product is faster than a batch of small ones.
    return ops.reshape(ops.matmul(rows, kernel), (-1, *x.shape[1:3], kernel.shape[1]))


@_compiled
def _norm(x: Tensor, shift: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    wide = ops.cast(x + shift, "float32")
    wide -= ops.mean(wide, axis=-1, keepdims=True)
    wide *= ops.rsqrt(ops.mean(ops.square(wide), axis=-1, keepdims=True) + _EPSILON)
    return ops.cast(wide, x.dtype) * scale + bias


@_compiled
def _gelu_grn(x: Tensor, shift: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    x = ops.gelu(x + shift, approximate=False)
    # In float32, where squares cannot overflow; the tiny term keeps a dead channel's gradient finite.
    strength = ops.sqrt(ops.sum(ops.square(ops.cast(x, "float32")), axis=(1, 2), keepdims=True) + 1e-20)
    relative = strength / (ops.mean(strength, axis=-1, keepdims=True) + _EPSILON)
    return x * (1 + scale * ops.cast(relative, x.dtype)) + bias


def trunk(depths: Sequence[int], width: int, size: int, stages: Sequence[str] = ()) -> keras.Model:
    """`stages` name the A4Net branches that get a copy of stage 4: the paper's Stage S and Stage FE."""
    pixels, x = taps.imagenet_input(size)
    x = layers.Conv2D(width, 4, 4, name="stem_conv")(x)
    x = layers.LayerNormalization(epsilon=_EPSILON, name="stem_norm")(x)
    early = x = _blocks(x, depths[0], "stage1")
    x = _stage(x, depths[1], "stage2")
    late = _stage(x, depths[2], "stage3")

    outputs = {"early": taps.pool(early, "early")}
    for name in ("pooled", *stages):
        outputs[taps.map_name(name)] = final = _stage(
            late, depths[3], "stage4" if name == "pooled" else f"{name}_stage"
        )
        outputs[name] = layers.LayerNormalization(epsilon=_EPSILON, name=f"{name}_norm")(taps.pool(final, name))
    if not stages:
        outputs["late"] = taps.pool(late, "late")
    return keras.Model({"pixels": pixels}, outputs, name="convnextv2")


def _stage(x: keras.KerasTensor, depth: int, name: str) -> keras.KerasTensor:
    x = layers.LayerNormalization(epsilon=_EPSILON, name=f"{name}_down_norm")(x)
    return _blocks(layers.Conv2D(2 * x.shape[-1], 2, 2, name=f"{name}_down_conv")(x), depth, name)


def _blocks(x: keras.KerasTensor, depth: int, name: str) -> keras.KerasTensor:
    for index in range(depth):
        x = Block(name=f"{name}_block{index}")(x)
    return x


def load_weights(model: keras.Model, checkpoint: Mapping[str, np.ndarray], stages: Sequence[str] = ()) -> None:
    """Fills the trunk from a timm or transformers checkpoint. Each of `stages` gets its own copy of stage 4."""
    tensors = {_timm_name(name): value for name, value in checkpoint.items()}
    try:
        found = {
            "stem_conv": weights.torch_layer(tensors, "stem.0"),
            "stem_norm": weights.torch_layer(tensors, "stem.1"),
        }
        for index in range(4):
            found |= _stage_weights(tensors, f"stage{index + 1}", f"stages.{index}")
        for name in stages:
            found |= _stage_weights(tensors, f"{name}_stage", "stages.3")
        found |= {f"{name}_norm": weights.torch_layer(tensors, "head.norm") for name in ("pooled", *stages)}
    except KeyError as error:
        raise EmotionError(
            f"expected ConvNeXt V2's weights, named as by timm or transformers; {error} is missing"
        ) from error
    weights.assign(model, found)


def _timm_name(name: str) -> str:
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def _stage_weights(tensors: Mapping[str, np.ndarray], ours: str, theirs: str) -> dict[str, list[np.ndarray]]:
    found = {}
    if theirs != "stages.0":
        found[f"{ours}_down_norm"] = weights.torch_layer(tensors, f"{theirs}.downsample.0")
        found[f"{ours}_down_conv"] = weights.torch_layer(tensors, f"{theirs}.downsample.1")
    for index in range(sum(name.startswith(theirs) and name.endswith("conv_dw.bias") for name in tensors)):
        block = f"{theirs}.blocks.{index}"
        depthwise, bias = weights.torch_layer(tensors, f"{block}.conv_dw")
        rest = [weights.torch_layer(tensors, f"{block}.{part}") for part in ("norm", "mlp.fc1", "mlp.grn", "mlp.fc2")]
        # Checkpoints hold the MLP as 1x1 convolutions or as matrices, and GRN with or without spare axes.
        found[f"{ours}_block{index}"] = [depthwise.swapaxes(2, 3), bias, *(v.squeeze() for pair in rest for v in pair)]
    return found
