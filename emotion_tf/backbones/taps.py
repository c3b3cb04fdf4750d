"""Turns any convolutional network into a trunk, by tapping its early, late and final feature maps.

A trunk maps `pixels` in 0..255 to the vectors `early`, `late` and `pooled`. Beside a vector it may give
the map that it was pooled from, which Grad-CAM needs.
"""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from emotion_tf.errors import EmotionError

_MAP_SUFFIX = "_map"
_IMAGENET_MEAN, _IMAGENET_SPREAD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def map_name(vector: str) -> str:
    return vector + _MAP_SUFFIX


def vectors_only(trunk: keras.Model) -> keras.Model:
    """The same layers, without the maps among the outputs."""
    outputs = {name: tensor for name, tensor in trunk.output.items() if not name.endswith(_MAP_SUFFIX)}
    return keras.Model(trunk.input, outputs, name=trunk.name)


def both_ways(trunk: keras.Model) -> keras.Model:
    """The same layers, with each vector averaged over a picture and its mirror image. The maps are the picture's."""
    # Calling the model would nest it, which neither the lowering nor the names of its weights allow.
    mirrored = trunk._run_through_graph([ops.flip(trunk.input["pixels"], axis=2)], lambda layer: layer)
    outputs = {
        name: x if name.endswith(_MAP_SUFFIX) else (x + mirrored[name]) * 0.5 for name, x in trunk.output.items()
    }
    return keras.Model(trunk.input, outputs, name=trunk.name)


def at_least_two(trunk: keras.Model, inputs: Mapping[str, Any]) -> Mapping[str, Any]:
    """Doubles a lone picture for a convolutional trunk: on AVX2, oneDNN is 300 times slower on one than on two."""
    if not any(type(layer) is layers.Conv2D for layer in trunk._flatten_layers()):
        return inputs
    count = ops.shape(inputs["pixels"])[0]
    rows = ops.minimum(ops.arange(ops.maximum(count, 2)), count - 1)
    return {name: ops.take(x, rows, axis=0) for name, x in inputs.items()}


def run(trunk: keras.Model, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """Inference on a batch of any size."""
    count, outputs = ops.shape(inputs["pixels"])[0], trunk(at_least_two(trunk, inputs), training=False)
    return {name: x[:count] for name, x in outputs.items()}


def calls_in_order(model: keras.Model) -> list[Any]:
    """A functional model's calls, inputs aside, in running order. Keras has no public list of them."""
    levels = sorted(model._nodes_by_depth.items(), reverse=True)
    return [node for _, nodes in levels for node in nodes if not node.is_input]


def imagenet_input(size: int | None) -> tuple[keras.KerasTensor, keras.KerasTensor]:
    """The `pixels` input, and those pixels as networks trained on ImageNet expect them."""
    pixels = keras.Input((size, size, 3), name="pixels")
    scale, offset = 1 / (255 * _IMAGENET_SPREAD), -_IMAGENET_MEAN / _IMAGENET_SPREAD
    return pixels, layers.Rescaling(scale.tolist(), offset.tolist(), name="normalise")(pixels)


def pool(feature_map: keras.KerasTensor, name: str) -> keras.KerasTensor:
    return layers.GlobalAveragePooling2D(name=f"{name}_pool")(feature_map)


def trunk_of(network: keras.Model, size: int, normalise: bool) -> keras.Model:
    """`network` gives a feature map, a vector, or a dictionary of the maps `early`, `late` and `final`."""
    pixels, x = imagenet_input(size) if normalise else (keras.Input((size, size, 3), name="pixels"),) * 2
    found = keras.Model(network.inputs[0], _taps(network, size), name="backbone")(x)
    outputs = {name: pool(found[name], name) for name in ("early", "late")}
    outputs["pooled"] = found["vector"] if "vector" in found else pool(found["final"], "pooled")
    return keras.Model({"pixels": pixels}, outputs | {map_name("pooled"): found["final"]}, name="trunk")


def _taps(network: keras.Model, size: int) -> dict[str, keras.KerasTensor]:
    if isinstance(getattr(network, "output", None), dict):
        if set(network.output) != {"early", "late", "final"}:
            raise EmotionError(f"expected a backbone's outputs to be early, late and final; got {list(network.output)}")
        return network.output
    output = network.outputs[0]
    vector = {"vector": output} if output.ndim == 2 else {}
    maps = _maps(keras.Model(network.inputs[0], output), size)
    if not maps or output.ndim not in (2, 4):
        raise EmotionError(f"expected a backbone with feature maps, channels last; got outputs of shape {output.shape}")
    stages = getattr(network, "pyramid_outputs", {})

    def last_at(stride: int) -> keras.KerasTensor:
        # Rounded down, since convolutions without padding trim a map's edge.
        return next((tensor for tensor, side in reversed(maps) if side > size / stride / 1.5), maps[0][0])

    return {
        "early": stages.get("P2", last_at(4)),
        "late": stages.get("P4", last_at(16)),
        "final": maps[-1][0] if vector else output,
        **vector,
    }


def _maps(network: keras.Model, size: int) -> list[tuple[keras.KerasTensor, int]]:
    """Every feature map in running order, with its side for a picture of this size."""
    maps = [tensor for node in calls_in_order(network) for tensor in node.outputs if tensor.ndim == 4]
    if not maps:
        return []
    sized = keras.tree.flatten(keras.Model(network.inputs[0], maps)(keras.Input((size, size, 3))))
    return [(tensor, probe.shape[1]) for tensor, probe in zip(maps, sized, strict=True) if probe.shape[1] > 1]
