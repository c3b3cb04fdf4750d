"""What the tasks that train MBN share: its views, and where each one's trunk comes from."""

import dataclasses
from typing import ClassVar

from emotion_tf.backbones import plugins, registry
from emotion_tf.data import rows
from emotion_tf.errors import EmotionError
from emotion_tf.manifest import BODY, CONTEXT, FACE, HAS_FACE, PERSON_VIEWS, PICTURE, Architecture, Head, Trunk
from emotion_tf.models.stored import ModelFolder
from emotion_tf.system.progress import log
from emotion_tf.training import origins
from emotion_tf.training.material import Material
from emotion_tf.training.origins import Frozen, TrunkOrigin
from emotion_tf.training.passes import Passes
from emotion_tf.training.plan import Plan
from emotion_tf.training.tasks.task import Task
from emotion_tf.vectors import Vectors

# As in the notebooks of MBN's authors, for backbones that take any size.
_BODY_SIDE = 128


class MbnTask(Task):
    architecture: ClassVar[Architecture]

    def plan(self, material: Material) -> Plan:
        if not all(records.people for records in material.sets):
            raise EmotionError(f"this trains {self.trains}, so every data set needs a box for each person")
        names = {
            view: self.default_view(view) if (n := getattr(self.recipe, view)) is None else n for view in PERSON_VIEWS
        }
        if absent := [view for view in self.recipe.train_branches if not names[view]]:
            raise EmotionError(f"--train_branches names {absent[0]}, which --{absent[0]}= leaves out")
        own, found = material.own_targets(self.recipe), {view: self._origin(view, n) for view, n in names.items() if n}
        if FACE in found and not rows.has_face(material.training).any():
            log.warning("The records hold no face, so the model gets no face branch.")
            del found[FACE]
        if not found:
            raise EmotionError("MBN needs a branch: --context, --body, or --face with records that hold faces")
        return Plan.of(material, list(found.values()), Head(self.architecture), own, self.recipe.terms)

    def default_view(self, view: str) -> str:
        return self.recipe.backbone

    def _origin(self, view: str, name: str) -> TrunkOrigin:
        recipe = self.recipe
        trained = recipe.fine_tune or view in recipe.train_branches
        weights = {CONTEXT: recipe.context_weights, BODY: recipe.body_weights}.get(view)
        if name not in registry.BACKBONES and not plugins.is_plugin(name):
            return _from_run(view, name, trained, weights)
        backbone = registry.find(name)
        size = recipe.body_size if view == BODY else None
        if backbone.any_size:
            size = size or recipe.image_size or (_BODY_SIDE if view == BODY else None)
        framing = dataclasses.replace(
            backbone.framing, size=size or backbone.framing.size, crop=False, face=view == FACE
        )
        weights = weights or (recipe.weights if getattr(recipe, view) is None else None)
        # Without weights of any kind a branch is random, and has to be trained.
        pretrained = recipe.pretrained or bool(weights)
        return origins.of_backbone(view, Trunk(name, framing), trained or not pretrained, pretrained, weights)


def _from_run(view: str, name: str, trained: bool, weights: str | None) -> TrunkOrigin:
    try:
        run = ModelFolder.open(name)
    except EmotionError as error:
        backbones = ", ".join(registry.BACKBONES)
        raise EmotionError(f"--{view} is neither a backbone ({backbones}) nor a run: {error}") from error
    theirs = view if run.manifest.head.is_mbn else PICTURE
    if weights or theirs not in run.manifest.trunks:
        raise EmotionError(f"--{view}={name} needs a run with a {view} branch, and takes no --{view}_weights")
    spec = run.manifest.trunks[theirs]
    framing = dataclasses.replace(spec.framing, crop=False, face=view == FACE and not spec.framing.portrait)
    spec = dataclasses.replace(spec, framing=framing, merged_blocks=0 if trained else spec.merged_blocks)
    return TrunkOrigin(view, spec, trained, run=(run, theirs))


def frozen_views(plan: Plan, passes: Passes) -> tuple[dict[str, Frozen], Vectors]:
    """The trunks that are not trained, and the head's inputs that follow from them, for every row."""
    trunks = {view: origin.frozen() for view, origin in plan.origins.items() if not origin.trained}
    found = {
        view: passes.frozen(trunk.network, plan.manifest.trunks[view].framing, view)["pooled"]
        for view, trunk in trunks.items()
    }
    return trunks, found | ({HAS_FACE: rows.has_face(plan.material.rows)} if FACE in plan.origins else {})


def files_of(trunks: dict[str, Frozen]) -> dict[str, bytes]:
    return {name: file for trunk in trunks.values() for name, file in trunk.files.items()}
