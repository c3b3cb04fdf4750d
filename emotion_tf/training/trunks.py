"""Where each of a new run's trunks comes from, and whether it is trained."""

import contextlib
import dataclasses
from collections.abc import Iterator

import keras
import tensorflow as tf

from emotion_tf.backbones import plugins, registry
from emotion_tf.backbones.spec import Network, Request, TextTower
from emotion_tf.errors import EmotionError
from emotion_tf.labels import LATE_ATTRIBUTES
from emotion_tf.manifest import BODY, CONTEXT, FACE, PERSON_VIEWS, PICTURE, Trunk
from emotion_tf.models import saved
from emotion_tf.models.stored import ModelFolder, checksums_of
from emotion_tf.training.recipe import Recipe

# As in the notebooks of MBN's authors, for backbones that take any size.
_BODY_SIDE = 128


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


def for_pictures(recipe: Recipe, branches: tuple[str, ...]) -> TrunkOrigin:
    framing = registry.find(recipe.backbone).framing
    framing = dataclasses.replace(framing, size=recipe.image_size or framing.size, face=framing.face or recipe.faces)
    stages = tuple(name for name in branches if recipe.trains_trunk and name in LATE_ATTRIBUTES)
    spec = (
        Trunk(recipe.backbone, framing, stages)
        if recipe.trains_trunk
        else registry.frozen_trunk(recipe.backbone, framing)
    )
    return TrunkOrigin(PICTURE, spec, recipe.trains_trunk, recipe.pretrained, recipe.weights)


def for_people(recipe: Recipe) -> dict[str, TrunkOrigin]:
    names = {view: recipe.backbone if (name := getattr(recipe.people, view)) is None else name for view in PERSON_VIEWS}
    if absent := [view for view in recipe.people.train_branches if not names[view]]:
        raise EmotionError(f"--train_branches names {absent[0]}, which --{absent[0]}= leaves out")
    return {view: _person_view(recipe, view, name) for view, name in names.items() if name}


def _person_view(recipe: Recipe, view: str, name: str) -> TrunkOrigin:
    people, trained = recipe.people, recipe.fine_tune or view in recipe.people.train_branches
    weights = {CONTEXT: people.context_weights, BODY: people.body_weights}.get(view)
    if name not in registry.BACKBONES and not plugins.is_plugin(name):
        try:
            run = ModelFolder.open(name)
        except EmotionError as error:
            raise EmotionError(
                f"--{view} is neither a backbone ({', '.join(registry.BACKBONES)}) nor a run: {error}"
            ) from error
        theirs = view if run.manifest.head.is_mbn else PICTURE
        if weights or theirs not in run.manifest.trunks:
            raise EmotionError(f"--{view}={name} needs a run with a {view} branch, and takes no --{view}_weights")
        spec = run.manifest.trunks[theirs]
        framing = dataclasses.replace(spec.framing, crop=False, face=view == FACE)
        return TrunkOrigin(
            view,
            dataclasses.replace(spec, framing=framing, merged_blocks=0 if trained else spec.merged_blocks),
            trained,
            run=(run, theirs),
        )
    backbone = registry.find(name)
    size = people.body_size if view == BODY and people.body_size else None
    if backbone.any_size:
        size = size or recipe.image_size or (_BODY_SIDE if view == BODY else None)
    framing = dataclasses.replace(backbone.framing, size=size or backbone.framing.size, crop=False, face=view == FACE)
    weights = weights or (recipe.weights if getattr(people, view) is None else None)
    # Without weights of any kind a branch is random, and has to be trained.
    pretrained = recipe.pretrained or bool(weights)
    trained = trained or not pretrained
    return TrunkOrigin(
        view, Trunk(name, framing) if trained else registry.frozen_trunk(name, framing), trained, pretrained, weights
    )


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
