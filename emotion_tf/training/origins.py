"""Where each of a new run's trunks comes from, and whether it is trained."""

import contextlib
import dataclasses
from collections.abc import Iterator

import keras
import tensorflow as tf

from emotion_tf.backbones import registry
from emotion_tf.backbones.spec import Network, Request, TextTower
from emotion_tf.manifest import Trunk
from emotion_tf.models import saved
from emotion_tf.models.stored import ModelFolder, checksums_of
from emotion_tf.training.recipe import Recipe


@dataclasses.dataclass(frozen=True)
class Frozen:
    """`files` are what the run must hold of it. `text` is there while words still line up with its features."""

    network: Network
    files: dict[str, bytes]
    text: TextTower | None = None


@dataclasses.dataclass(frozen=True)
class TrunkOrigin:
    """A backbone with the weights that `pretrained` and `weights` name, or else one view of an earlier `run`."""

    view: str
    spec: Trunk
    trained: bool = False
    pretrained: bool = True
    weights: str | None = None
    run: tuple[ModelFolder, str] | None = None

    def build(self, precision: str = "float32") -> keras.Model:
        with _dtype_policy(precision):
            if self.run:
                return saved.trunk(*self.run, self.spec).build()
            request = Request.of(self.spec, self.pretrained, self.weights)
            return registry.find(self.spec.backbone).build(request)

    def frozen(self) -> Frozen:
        name, backbone = self.spec.backbone, registry.find(self.spec.backbone)
        if self.run:
            files = saved.borrowed_files(*self.run, as_view=self.view)
            return Frozen(saved.trunk(*self.run), files, None if files else backbone.text)
        if backbone.files and not self.weights:
            return Frozen(registry.pinned_trunk(self.spec), {}, backbone.text)
        trunk = self.build()
        files = saved.trunk_files(name, trunk, self.view)
        return Frozen(Network(saved.trunk_identity(self.spec, checksums_of(files), self.view), lambda: trunk), files)


def of_backbone(view: str, spec: Trunk, trained: bool, pretrained: bool, weights: str | None) -> TrunkOrigin:
    """A frozen backbone takes its usual token merging, which a trained one would have to learn around."""
    spec = spec if trained else registry.frozen_trunk(spec.backbone, spec.framing)
    return TrunkOrigin(view, spec, trained, pretrained, weights)


def precision_of(recipe: Recipe) -> str:
    if recipe.precision != "auto":
        return recipe.precision
    return "mixed_float16" if tf.config.list_physical_devices("GPU") else "float32"


@contextlib.contextmanager
def _dtype_policy(name: str) -> Iterator[None]:
    """Layers keep the policy that they were made under, so the head and the loss stay in float32."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)
