"""Every backbone by name. Nothing here imports Keras until a network is built."""

import dataclasses
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from emotion_tf import hub
from emotion_tf.errors import EmotionError
from emotion_tf.images import Framing

if TYPE_CHECKING:
    import keras

DEFAULT = "siglip2"


@dataclasses.dataclass(frozen=True)
class Network:
    """A Keras model to be built on demand. Equal identities promise equal outputs, for the caches."""

    identity: str
    build: Callable[[], "keras.Model"]
    has_fast_path: bool = False


@dataclasses.dataclass(frozen=True)
class TextTower:
    """Embeds words in the space of a backbone's `pooled` output."""

    network: Network
    tensors: hub.HubTensors
    tokenizer: hub.HubFile
    length: int
    logit_scale: float


@dataclasses.dataclass(frozen=True)
class Backbone:
    """`trunk` maps `pixels` in 0..255 to three vectors: `early`, `late` and `pooled`."""

    framing: Framing
    trunk: Network
    text: TextTower | None = None


_SIGLIP2 = ("google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2")
SIGLIP2_VISION = hub.HubTensors(
    *_SIGLIP2,
    "model.safetensors",
    "18961e504f32bb65c0c1bb0ae3d0b23b7b2d587c733644d3df1be655b4a52fb5",
    "vision_model",
)
SIGLIP2_TEXT = hub.HubTensors(
    *_SIGLIP2,
    "model.safetensors",
    "3603bc231e76de98d0788015815ef63dc1e893dea80c742c1b8e5e7565a5ff5a",
    "text_model",
)
SIGLIP2_TOKENIZER = hub.HubFile(
    *_SIGLIP2, "tokenizer.model", "61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2"
)


def _siglip2_tower(tensors: hub.HubTensors) -> "keras.Model":
    loaded = tensors.load()  # First, so that a missing file is reported without the wait for TensorFlow.
    from emotion_tf.backbones import siglip2

    if tensors is SIGLIP2_VISION:
        siglip2.load_vision_weights(tower := siglip2.vision_tower(), loaded)
    else:
        siglip2.load_text_weights(tower := siglip2.text_tower(), loaded)
    return tower


def _siglip2_network(tensors: hub.HubTensors) -> Network:
    # The number is raised whenever the tower's outputs change.
    return Network(f"siglip2/1/{tensors.sha256}", functools.partial(_siglip2_tower, tensors), has_fast_path=True)


BACKBONES = {
    "siglip2": Backbone(
        Framing(224),
        _siglip2_network(SIGLIP2_VISION),
        TextTower(_siglip2_network(SIGLIP2_TEXT), SIGLIP2_TEXT, SIGLIP2_TOKENIZER, length=64, logit_scale=112.67),
    ),
}


def find(name: str) -> Backbone:
    if name not in BACKBONES:
        raise EmotionError(f"expected one of the backbones {', '.join(BACKBONES)}; got {name!r}")
    return BACKBONES[name]
