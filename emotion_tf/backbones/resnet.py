"""ResNet-18 (He et al., 2016, arXiv:1512.03385), written to train fast on a CPU and to run in int8.

Layers are named as in torchvision's checkpoint, whose weights are BSD-3-Clause.
"""

from collections.abc import Mapping

import keras
import numpy as np
from keras import layers, ops

from emotion_tf.backbones import layers as own_layers
from emotion_tf.backbones import taps, weights
from emotion_tf.errors import EmotionError

_WIDTHS = (64, 128, 256, 512)


class NormedConvolution(layers.Layer):
    """A convolution padded as in PyTorch, its batch norm and its ReLU. As one layer, the fast path can fold them."""

    def __init__(self, filters: int, side: int, stride: int, rectified: bool, name: str) -> None:
        super().__init__(name=name)
        self.margin, self.stride, self.rectified = side // 2, stride, rectified
        # With a stride, TensorFlow's own padding is lopsided.
        self.convolution = layers.Conv2D(filters, side, stride, "same" if stride == 1 else "valid", use_bias=False)
        self.norm = own_layers.batch_norm(kind=own_layers.FusedBatchNorm)

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.convolution.build((None, None, None, input_shape[-1]))
        self.norm.build((None, None, None, self.convolution.filters))

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape[0], *(-(-side // self.stride) for side in input_shape[1:3]), self.convolution.filters

    def call(self, x: keras.KerasTensor, training: bool = False) -> keras.KerasTensor:
        if self.stride > 1 and self.margin:
            x = ops.pad(x, [(0, 0), *[(self.margin, self.margin)] * 2, (0, 0)])
        x = self.norm(self.convolution(x), training=training)
        return ops.relu(x) if self.rectified else x

    def folded(self) -> list[np.ndarray]:
        norm = self.norm
        parts = self.convolution.kernel, norm.gamma, norm.beta, norm.moving_mean, norm.moving_variance
        return weights.folded(*(part.numpy() for part in parts), epsilon=norm.epsilon)


def trunk(size: int, frozen_stem: bool = False) -> keras.Model:
    """The first layer's edges and colours suit any picture, and freezing it spares a tenth of each step."""
    pixels, x = taps.imagenet_input(size)
    stem = NormedConvolution(_WIDTHS[0], 7, 2, True, "conv1")
    # After a ReLU, padding with zeros is as good as padding with minus infinity.
    x, stages = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(stem(x))), []
    stem.trainable = not frozen_stem
    for stage, width in enumerate(_WIDTHS, 1):
        x = _block(_block(x, width, 1 if stage == 1 else 2, f"layer{stage}.0"), width, 1, f"layer{stage}.1")
        stages.append(x)
    maps = {"early": stages[0], "late": stages[2], "pooled": x}
    outputs = {name: taps.pool(feature_map, name) for name, feature_map in maps.items()}
    return keras.Model({"pixels": pixels}, outputs | {taps.map_name("pooled"): x}, name="resnet18")


def _block(x: keras.KerasTensor, width: int, stride: int, name: str) -> keras.KerasTensor:
    shortcut = x if stride == 1 else NormedConvolution(width, 1, stride, False, f"{name}.downsample.0")(x)
    x = NormedConvolution(width, 3, stride, True, f"{name}.conv1")(x)
    return own_layers.Residual(name=f"{name}.sum")(NormedConvolution(width, 3, 1, False, f"{name}.conv2")(x), shortcut)


def load_weights(model: keras.Model, tensors: Mapping[str, np.ndarray]) -> None:
    try:
        for layer in filter(lambda layer: isinstance(layer, NormedConvolution), model.layers):
            kernel, *norm = weights.torch_normed_convolution(tensors, layer.name)
            layer.convolution.set_weights([kernel])
            layer.norm.set_weights(norm)
    except (KeyError, ValueError) as error:
        raise EmotionError(f"expected the weights of torchvision's or timm's ResNet-18: {error!r}") from error
