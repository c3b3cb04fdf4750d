"""A saved model's trunks and head, as Keras models again."""

import contextlib
import functools
import json
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import safetensors.numpy

from emotion_tf.backbones import plugins, registry, weights
from emotion_tf.backbones.spec import Network, Request, TextTower
from emotion_tf.manifest import PICTURE, Trunk
from emotion_tf.models import stored
from emotion_tf.models.stored import ModelFolder

if TYPE_CHECKING:
    import keras


def trunk(model: ModelFolder, view: str = PICTURE, spec: Trunk | None = None) -> Network:
    """The run's own trunk for a view if it has one, else its backbone's pinned one. `spec` overrides the run's."""
    spec = spec or model.manifest.trunks[view]
    if stored.trunk_weights(view) not in model.checksums:
        return registry.pinned_trunk(spec)
    ranges = json.loads(model.read(stored.trunk_ranges(view))) if stored.trunk_ranges(view) in model.checksums else {}
    return Network(
        trunk_identity(spec, model.checksums, view),
        functools.partial(_own_trunk, model, view, spec),
        registry.find(spec.backbone).has_fast_path or bool(ranges),
        ranges,
    )


def trunk_identity(spec: Trunk, checksums: Mapping[str, str], view: str) -> str:
    identity = spec.identity(f"{checksums[stored.trunk_weights(view)]}/{checksums.get(stored.trunk_config(view))}")
    return f"{identity}/both_ways/{ranges}" if (ranges := checksums.get(stored.trunk_ranges(view))) else identity


def text_tower(model: ModelFolder, view: str = PICTURE) -> TextTower | None:
    """None also where the trunk was trained, since words then no longer line up with it."""
    if view not in model.manifest.trunks or stored.trunk_weights(view) in model.checksums:
        return None
    return registry.find(model.manifest.trunks[view].backbone).text


def head(model: ModelFolder) -> "keras.Model":
    from emotion_tf.models import a4net, mbn

    network = (mbn.head if model.manifest.head.is_mbn else a4net.head)(model.manifest)
    weights.restore(network, model.tensors(stored.HEAD_WEIGHTS))
    return network


def trunk_files(backbone: str, network: "keras.Model", view: str = PICTURE, halved: bool = False) -> dict[str, bytes]:
    """What a run must hold for a trunk that is not a pinned one. `halved` stores its kernels in float16."""
    tensors = {name: x.astype("f2") if halved and x.ndim > 1 else x for name, x in weights.tensors_of(network).items()}
    files = {stored.trunk_weights(view): safetensors.numpy.save(tensors)}
    if plugins.is_plugin(backbone):
        # Mixed precision is for training. The run predicts in float32, like any other.
        files[stored.trunk_config(view)] = re.sub('"(mixed_)?b?float16"', '"float32"', network.to_json()).encode()
    return files


def range_files(ranges: Mapping[str, Sequence[float]]) -> dict[str, bytes]:
    """What lets a run's convolutional trunk take the fast path."""
    return {stored.trunk_ranges(PICTURE): json.dumps(ranges).encode()}


def borrowed_files(model: ModelFolder, view: str, as_view: str) -> dict[str, bytes]:
    """A run's files for one trunk, named for another run that takes it over."""
    names = {name(as_view): name(view) for name in (stored.trunk_weights, stored.trunk_config, stored.trunk_ranges)}
    return {new: model.read(old) for new, old in names.items() if old in model.checksums}


def _own_trunk(model: ModelFolder, view: str, spec: Trunk) -> "keras.Model":
    import keras

    tensors, network = model.tensors(stored.trunk_weights(view)), None
    if stored.trunk_config(view) in model.checksums:
        # Keras's safe mode runs no code, and so fails on custom layers. Only then is the plugin imported.
        with contextlib.suppress(TypeError, ValueError):
            network = keras.saving.deserialize_keras_object(
                json.loads(model.read(stored.trunk_config(view))), safe_mode=True
            )
    if network is None:
        network = registry.find(spec.backbone).build(Request.of(spec, pretrained=False))
    weights.restore(network, tensors)
    if spec.backbone != registry.FOR_FACES or stored.trunk_ranges(view) not in model.checksums:
        return network
    from emotion_tf.backbones import taps

    # It was trained on mirror images too, and is so small that a second opinion costs next to nothing.
    return taps.both_ways(network)
