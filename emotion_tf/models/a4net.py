"""A4Net, from "Attributes-aware Visual Emotion Representation Learning". Its authors released no weights.

The network is a trunk, which pools features out of a backbone, and the head below.
"""

from collections.abc import Mapping

import keras
from keras import layers, ops

from emotion_tf.backbones import layers as own_layers
from emotion_tf.labels import EARLY_ATTRIBUTES
from emotion_tf.manifest import Manifest
from emotion_tf.models import heads

# The branch that `Manifest.hidden_layer` adds.
FREE_BRANCH = "free"

_HIDDEN_WIDTH = 256
_INPUT_DROPOUT, _HIDDEN_DROPOUT = 0.3, 0.5


def feature_widths(trunk: keras.Model) -> dict[str, int]:
    return {name: tensor.shape[-1] for name, tensor in trunk.output.items()}


def head(widths: Mapping[str, int], manifest: Manifest) -> keras.Model:
    """From a trunk's features to each target's logits or number.

    Each branch is a target with a feature vector of its own. All other targets read the fusion of
    those vectors with `pooled` (the paper's equation 9).
    """
    sources = {name: _source(name, manifest, widths) for name in fused_branches(manifest)}
    inputs = {name: keras.Input((widths[name],), name=name) for name in sorted({"pooled", *sources.values()})}
    features = inputs if manifest.published else {name: heads.standardised(x, name) for name, x in inputs.items()}
    fused = pooled = features["pooled"]
    read_from = {}
    for name, source in sources.items():
        x = features[source]
        if manifest.published and source != name:  # A stage of the branch's own ends in its NORM.
            x = layers.LayerNormalization(epsilon=1e-6, name=f"{name}_norm")(x)
        if source == "late":
            vector = _stage_substitute(ops.concatenate([pooled, x], axis=1), widths["pooled"], name)
            read_from[name] = pooled + vector  # Residual, like the stage that it stands in for.
        else:
            vector = read_from[name] = layers.Dense(widths["pooled"], name=f"{name}_vector")(x)
        fused = fused + own_layers.Gain(name=f"{name}_fusion")(vector)
    outputs = heads.outputs({target: read_from.get(target.name, fused) for target in manifest.targets})
    return keras.Model(inputs, outputs, name="a4net_head")


def whole(trunk: keras.Model, head: keras.Model) -> keras.Model:
    """From `pixels` to the head's outputs."""
    pixels = {"pixels": keras.Input(trunk.input["pixels"].shape[1:], name="pixels")}
    features = trunk(pixels)
    outputs = head({name: ops.cast(features[name], "float32") for name in head.input})
    return keras.Model(pixels, outputs, name="a4net")


def fused_branches(manifest: Manifest) -> tuple[str, ...]:
    return manifest.branches + (FREE_BRANCH,) * manifest.hidden_layer


def fusion_weight(model: keras.Model, branch: str) -> keras.Variable:
    return model.get_layer(f"{branch}_fusion").gain


def _source(branch: str, manifest: Manifest, widths: Mapping[str, int]) -> str:
    """Which of the trunk's vectors a branch reads."""
    if branch in EARLY_ATTRIBUTES:
        return "early"
    return branch if branch in manifest.picture.stages and branch in widths else "late"


def _stage_substitute(x: keras.KerasTensor, width: int, name: str) -> keras.KerasTensor:
    x = own_layers.Dropout(_INPUT_DROPOUT, name=f"{name}_input_dropout")(x)
    x = ops.gelu(layers.Dense(_HIDDEN_WIDTH, name=f"{name}_hidden")(x))
    x = own_layers.Dropout(_HIDDEN_DROPOUT, name=f"{name}_hidden_dropout")(x)
    # Zero at first, so that training starts from exactly what the class names predict.
    return layers.Dense(width, kernel_initializer="zeros", name=f"{name}_vector")(x)
