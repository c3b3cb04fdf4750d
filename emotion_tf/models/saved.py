"""A saved model's trunks and head, as Keras models again."""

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
from emotion_tf.manifest import PICTURE, ModelFolder

if TYPE_CHECKING:
    import keras


def trunk(model: ModelFolder, view: str = PICTURE) -> Network:
    """The run's own trunk for a view if it has one, else its backbone's pinned one."""
    spec = model.manifest.trunks[view]
    if manifest.trunk_weights(view) not in model.checksums:
        return registry.pinned_trunk(spec.backbone, spec.framing.size)
    identity = trunk_identity(spec.backbone, model.checksums, view)
    return Network(identity, functools.partial(_own_trunk, model, view), registry.find(spec.backbone).has_fast_path)


def trunk_identity(backbone: str, checksums: Mapping[str, str], view: str) -> str:
    return f"{backbone}/{checksums[manifest.trunk_weights(view)]}/{checksums.get(manifest.trunk_config(view))}"


def text_tower(model: ModelFolder) -> TextTower | None:
    """None also where the trunk was trained, since words then no longer line up with it."""
    if model.manifest.reads_people or manifest.trunk_weights(PICTURE) in model.checksums:
        return None
    return registry.find(model.manifest.picture.backbone).text


def head(model: ModelFolder) -> "keras.Model":
    import onnx

    from emotion_tf.models import a4net, mbn

    # The stored graph is the only record of how wide each trunk's vectors are.
    inputs = onnx.load_from_string(model.read(manifest.HEAD_GRAPH)).graph.input
    tensors = model.tensors(manifest.HEAD_WEIGHTS)
    widths = {x.name: x.type.tensor_type.shape.dim[1].dim_value for x in inputs if x.name not in tensors}
    network = (mbn.head if model.manifest.reads_people else a4net.head)(widths, model.manifest)
    weights.restore(network, tensors)
    return network


def trunk_files(backbone: str, network: "keras.Model", view: str = PICTURE) -> dict[str, bytes]:
    """What a run must hold for a trunk that is not a pinned one."""
    files = {manifest.trunk_weights(view): safetensors.numpy.save(weights.tensors_of(network))}
    if plugins.is_plugin(backbone):
        # Mixed precision is for training. The run predicts in float32, like any other.
        files[manifest.trunk_config(view)] = re.sub('"(mixed_)?b?float16"', '"float32"', network.to_json()).encode()
    return files


def borrowed_files(model: ModelFolder, view: str, as_view: str) -> dict[str, bytes]:
    """A run's files for one trunk, named for another run that takes it over."""
    names = {name(as_view): name(view) for name in (manifest.trunk_weights, manifest.trunk_config)}
    return {new: model.read(old) for new, old in names.items() if old in model.checksums}


def _own_trunk(model: ModelFolder, view: str) -> "keras.Model":
    import keras

    spec, tensors, network = model.manifest.trunks[view], model.tensors(manifest.trunk_weights(view)), None
    if manifest.trunk_config(view) in model.checksums:
        # Keras's safe mode runs no code, and so fails on custom layers. Only then is the plugin imported.
        with contextlib.suppress(TypeError, ValueError):
            network = keras.saving.deserialize_keras_object(
                json.loads(model.read(manifest.trunk_config(view))), safe_mode=True
            )
    if network is None:
        network = registry.find(spec.backbone).build(Request(spec.framing.size, pretrained=False, stages=spec.stages))
    weights.restore(network, tensors)
    return network
