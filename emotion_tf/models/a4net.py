"""A4Net, from "Attributes-aware Visual Emotion Representation Learning". Its authors released no weights.

The network is a trunk, which pools features out of a backbone, and the head below.
"""

import keras
from keras import layers, ops

from emotion_tf.backbones import layers as own_layers
from emotion_tf.labels import EARLY_ATTRIBUTES
from emotion_tf.manifest import Head, Manifest
from emotion_tf.models import agreement, heads

_INPUT_DROPOUT, _HIDDEN_DROPOUT = 0.3, 0.5


def feature_widths(trunk: keras.Model) -> dict[str, int]:
    return {name: tensor.shape[-1] for name, tensor in trunk.output.items()}


def head(manifest: Manifest) -> keras.Model:
    """From a trunk's features to each target's logits or number.

    Each branch is a target with a feature vector of its own. All other targets read the fusion of
    those vectors with `pooled` (the paper's equation 9).
    """
    widths, adapted = manifest.head.widths, manifest.head.is_adapted
    sources = {name: _source(name, manifest) for name in manifest.head.branches}
    inputs = {name: keras.Input((widths[name],), name=name) for name in sorted({"pooled", *sources.values()})}
    features = {name: heads.standardised(x, name) for name, x in inputs.items()} if adapted else inputs
    fused = pooled = features["pooled"]
    read_from = {}
    for name, source in sources.items():
        x = features[source]
        if not adapted and source != name:  # A stage of the branch's own ends in its NORM.
            x = layers.LayerNormalization(epsilon=1e-6, name=f"{name}_norm")(x)
        if source == "late":
            vector = _stage_substitute(ops.concatenate([pooled, x], axis=1), manifest.head, name)
            read_from[name] = pooled + vector  # Residual, like the stage that it stands in for.
        else:
            vector = read_from[name] = layers.Dense(widths["pooled"], name=f"{name}_vector")(x)
        fused = fused + own_layers.Gain(name=f"{name}_fusion")(vector)
    outputs = heads.outputs({t: read_from[t.name] if t in manifest.attributes else fused for t in manifest.targets})
    if agreement.applies(manifest):
        outputs = agreement.added(outputs, manifest)
    return keras.Model(inputs, outputs, name="a4net_head")


def whole(trunk: keras.Model, head: keras.Model) -> keras.Model:
    """From `pixels` to the head's outputs."""
    pixels = {"pixels": keras.Input(trunk.input["pixels"].shape[1:], name="pixels")}
    features = trunk(pixels)
    outputs = head({name: ops.cast(features[name], "float32") for name in head.input})
    return keras.Model(pixels, outputs, name="a4net")


def fusion_weight(model: keras.Model, branch: str) -> keras.Variable:
    return model.get_layer(f"{branch}_fusion").gain


def _source(branch: str, manifest: Manifest) -> str:
    """Which of the trunk's vectors a branch reads."""
    if branch in EARLY_ATTRIBUTES:
        return "early"
    return branch if branch in manifest.picture.stages and branch in manifest.head.widths else "late"


def _stage_substitute(x: keras.KerasTensor, head: Head, name: str) -> keras.KerasTensor:
    x = own_layers.Dropout(_INPUT_DROPOUT, name=f"{name}_input_dropout")(x)
    x = ops.gelu(layers.Dense(head.hidden_width, name=f"{name}_hidden")(x))
    x = own_layers.Dropout(_HIDDEN_DROPOUT, name=f"{name}_hidden_dropout")(x)
    # Zero at first, so that training starts from exactly what the class names predict.
    return layers.Dense(head.widths["pooled"], kernel_initializer="zeros", name=f"{name}_vector")(x)
