"""A saved model's trunk and head, as Keras models again."""

import contextlib
import functools
import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

import safetensors.numpy

from emotion_tf import manifest
from emotion_tf.backbones import plugins, registry, weights
from emotion_tf.backbones.spec import Network, Request, TextTower
from emotion_tf.manifest import ModelFolder

if TYPE_CHECKING:
    import keras


def trunk(model: ModelFolder) -> Network:
    """The run's own trunk if it has one, else its backbone's pinned one."""
    name = model.manifest.backbone
    if manifest.TRUNK_WEIGHTS not in model.checksums:
        return registry.pinned_trunk(name, model.manifest.framing.size)
    identity = trunk_identity(name, model.checksums)
    return Network(identity, functools.partial(_own_trunk, model), registry.find(name).has_fast_path)


def trunk_identity(backbone: str, checksums: Mapping[str, str]) -> str:
    return f"{backbone}/{checksums[manifest.TRUNK_WEIGHTS]}/{checksums.get(manifest.TRUNK_CONFIG)}"


def text_tower(model: ModelFolder) -> TextTower | None:
    """None also where the trunk was trained, since words then no longer line up with it."""
    return None if manifest.TRUNK_WEIGHTS in model.checksums else registry.find(model.manifest.backbone).text


def head(model: ModelFolder, trunk: "keras.Model") -> "keras.Model":
    from emotion_tf.models import a4net

    network = a4net.head(a4net.feature_widths(trunk), model.manifest)
    weights.restore(network, model.tensors(manifest.HEAD_WEIGHTS))
    return network


def trunk_files(backbone: str, network: "keras.Model") -> dict[str, bytes]:
    """What a run must hold for a trunk that is not a pinned one."""
    files = {manifest.TRUNK_WEIGHTS: safetensors.numpy.save(weights.tensors_of(network))}
    if plugins.is_plugin(backbone):
        # Mixed precision is for training. The run predicts in float32, like any other.
        files[manifest.TRUNK_CONFIG] = re.sub('"(mixed_)?b?float16"', '"float32"', network.to_json()).encode()
    return files


def _own_trunk(model: ModelFolder) -> "keras.Model":
    import keras

    tensors, network = model.tensors(manifest.TRUNK_WEIGHTS), None
    if manifest.TRUNK_CONFIG in model.checksums:
        # Keras's safe mode runs no code, and so fails on custom layers. Only then is the plugin imported.
        with contextlib.suppress(TypeError, ValueError):
            network = keras.saving.deserialize_keras_object(
                json.loads(model.read(manifest.TRUNK_CONFIG)), safe_mode=True
            )
    if network is None:
        request = Request(model.manifest.framing.size, pretrained=False, stages=model.manifest.stages)
        network = registry.find(model.manifest.backbone).build(request)
    weights.restore(network, tensors)
    return network
