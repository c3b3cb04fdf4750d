"""SigLIP 2 in its three sizes. Nothing here imports Keras until a network is built."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

from emotion_tf.backbones import adapters
from emotion_tf.backbones.spec import Backbone, Network, Request, TextTower
from emotion_tf.cache import downloads
from emotion_tf.errors import EmotionError
from emotion_tf.framing import Framing

if TYPE_CHECKING:
    import keras

BASE, FAST, LARGE = "siglip2", "siglip2_fast", "siglip2_large"
_TOKENIZER_SHA256 = "61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2"


@dataclasses.dataclass(frozen=True)
class Shape:
    """The towers' dimensions. The defaults are the base model's."""

    width: int = 768
    depth: int = 12
    heads: int = 12
    mlp_width: int = 3072
    image_size: int = 224
    patch_size: int = 16
    text_length: int = 64
    # These blocks still hold what the last ones discard on the way to a caption.
    late_blocks: tuple[int, ...] = (7, 9)

    @property
    def side(self) -> int:
        """In tokens."""
        return self.image_size // self.patch_size


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    """One of Google's releases."""

    vision: downloads.HubTensors
    text: downloads.HubTensors
    tokenizer: downloads.HubFile
    logit_scale: float

    @classmethod
    def pinned(cls, repository: str, revision: str, vision: str, text: str, logit_scale: float) -> "Checkpoint":
        """`vision` and `text` are each tower's checksum."""
        return cls(
            downloads.HubTensors(repository, revision, "model.safetensors", vision, "vision_model"),
            downloads.HubTensors(repository, revision, "model.safetensors", text, "text_model"),
            downloads.HubFile(repository, revision, "tokenizer.model", _TOKENIZER_SHA256),
            logit_scale,
        )


@dataclasses.dataclass(frozen=True)
class Variant:
    """`adapter_file` teaches the checkpoint's vision tower a size that it was not trained at."""

    checkpoint: Checkpoint
    shape: Shape
    merged_blocks: int
    adapter_file: Path | None = None

    def backbone(self) -> Backbone:
        pins = self.checkpoint
        # The number in an identity is raised whenever that network's outputs change.
        words = Network(f"siglip2/1/{pins.text.sha256}", self._text, has_fast_path=True)
        return Backbone(
            Framing(self.shape.image_size),
            self._vision,
            (pins.vision,),
            has_fast_path=True,
            text=TextTower(words, pins.text, pins.tokenizer, self.shape.text_length, pins.logit_scale),
            pooling=self._pooling,
            merged_blocks=self.merged_blocks,
            any_size=False,
            adapter_file=self.adapter_file,
        )

    def _vision(self, request: Request) -> "keras.Model":
        if request.weights or request.size != self.shape.image_size:
            raise EmotionError(
                f"this SigLIP 2 takes only its own weights, and pictures of {self.shape.image_size} pixels"
            )
        # First, so that a missing file is reported without the wait for TensorFlow.
        tensors = self.checkpoint.vision.load() if request.pretrained else None
        learned = adapters.read(self.adapter_file, request.adapters) if tensors and self.adapter_file else {}
        from emotion_tf.backbones import siglip2

        tower = siglip2.vision_tower(self.shape, request.merged_blocks)
        if tensors:
            siglip2.load_vision_weights(tower, tensors, learned.get(adapters.POSITIONS))
            adapters.fold(tower, learned)
        return tower

    def _pooling(self) -> "keras.Model":
        from emotion_tf.backbones import siglip2

        pooling = siglip2.pooling(self.checkpoint.vision.load(), self.shape)
        adapters.fold(pooling, adapters.read(self.adapter_file) if self.adapter_file else {})
        return pooling

    def _text(self) -> "keras.Model":
        tensors = self.checkpoint.text.load()
        from emotion_tf.backbones import siglip2

        siglip2.load_text_weights(tower := siglip2.text_tower(self.shape), tensors)
        return tower


_BASE_224 = Checkpoint.pinned(
    "google/siglip2-base-patch16-224",
    revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    vision="18961e504f32bb65c0c1bb0ae3d0b23b7b2d587c733644d3df1be655b4a52fb5",
    text="3603bc231e76de98d0788015815ef63dc1e893dea80c742c1b8e5e7565a5ff5a",
    logit_scale=112.67,
)
_LARGE_256 = Checkpoint.pinned(
    "google/siglip2-large-patch16-256",
    revision="787800c8990e6f058423089178e718139608408c",
    vision="cc5864747010ad88a793d3228d9ac093ca163f77e7ad66b5c94830bfe15a63da",
    text="9dbd240ba88c41724408d1d7355db93edccff5c25b797d8b5934eee3e9cf6f92",
    logit_scale=108.05,
)
# Runs name their row, so new adapters take a new one.
VARIANTS = {
    BASE: Variant(_BASE_224, Shape(), merged_blocks=3),
    FAST: Variant(_BASE_224, Shape(image_size=160), merged_blocks=0, adapter_file=adapters.SHIPPED),
    LARGE: Variant(_LARGE_256, Shape(1024, 24, 16, 4096, image_size=256, late_blocks=(15, 19)), merged_blocks=6),
}
