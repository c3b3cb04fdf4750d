"""What the rest of the package knows of a backbone. Nothing here needs Keras."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from emotion_tf.cache import downloads
from emotion_tf.framing import Framing
from emotion_tf.manifest import Trunk

if TYPE_CHECKING:
    import keras


@dataclasses.dataclass(frozen=True)
class Network:
    """A Keras model to be built on demand. Equal identities promise equal outputs, for the caches.

    `ranges` are what the fast path needs to know of convolutions' outputs. `pooling` builds only the part
    from `pooled_map` to `pooled`, which is all that Grad-CAM needs beside the fast path.
    """

    identity: str
    build: Callable[[], "keras.Model"]
    has_fast_path: bool = False
    ranges: Mapping[str, Sequence[float]] = dataclasses.field(default_factory=dict)
    pooling: Callable[[], "keras.Model"] | None = None


@dataclasses.dataclass(frozen=True)
class TextTower:
    """Embeds words in the space of a backbone's `pooled` output."""

    network: Network
    tensors: downloads.HubTensors
    tokenizer: downloads.HubFile
    length: int
    logit_scale: float


@dataclasses.dataclass(frozen=True)
class Request:
    """Which trunk to build. `weights` is a hub name or a path; None takes the backbone's own, if `pretrained`.

    The other fields are a `Trunk`'s.
    """

    size: int
    pretrained: bool = True
    weights: str | None = None
    stages: tuple[str, ...] = ()
    merged_blocks: int = 0
    adapters: str = ""

    @classmethod
    def of(cls, trunk: Trunk, pretrained: bool = True, weights: str | None = None) -> "Request":
        return cls(trunk.framing.size, pretrained, weights, trunk.stages, trunk.merged_blocks, trunk.adapters)


@dataclasses.dataclass(frozen=True)
class Backbone:
    """`files` are the pinned downloads of its own weights. A backbone without any is saved with each run.

    `merged_blocks` is what a new run takes while the backbone is frozen. `adapter_file` is folded into its weights.
    """

    framing: Framing
    build: Callable[[Request], "keras.Model"]  # A trunk, as taps.py describes it.
    files: tuple[downloads.HubFile, ...] = ()
    has_fast_path: bool = False
    text: TextTower | None = None
    pooling: Callable[[], "keras.Model"] | None = None
    merged_blocks: int = 0
    any_size: bool = True
    adapter_file: Path | None = None
