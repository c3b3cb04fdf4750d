"""What the tasks that train A4Net share: its branches, their labels and its objective."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import ClassVar

import keras

from emotion_tf.backbones import registry, taps
from emotion_tf.data import attributes
from emotion_tf.errors import EmotionError
from emotion_tf.framing import Framing
from emotion_tf.labels import ATTRIBUTES, LATE_ATTRIBUTES, NEUTRAL, Kind, Target, fold
from emotion_tf.manifest import FREE_BRANCH, PICTURE, Architecture, Head, Manifest, Trunk
from emotion_tf.models import a4net
from emotion_tf.training import loop, origins
from emotion_tf.training.losses import Objective
from emotion_tf.training.material import Material
from emotion_tf.training.passes import Passes
from emotion_tf.training.plan import Plan
from emotion_tf.training.recipe import Recipe
from emotion_tf.training.tasks.task import Task
from emotion_tf.vectors import Vectors

# A standardised number's weight. At its log-likelihood's 0.5, the branches learn a few ratings by heart.
_NUMBER_WEIGHT = 0.15


class A4NetTask(Task):
    architecture: ClassVar[Architecture]

    def plan(self, material: Material) -> Plan:
        if material.of_people:
            raise EmotionError(f"this trains {self.trains}, but the data labels people")
        recipe, own, trained = self.recipe, material.own_targets(self.recipe), self.architecture is Architecture.A4NET
        branches = [material.given.get(name, usual) for name, usual in ATTRIBUTES.items() if name in recipe.branches]
        branches = [target for target in branches if target not in own]
        names = tuple(target.name for target in branches)
        spec = Trunk(recipe.backbone, self.framing(), tuple(n for n in names if trained and n in LATE_ATTRIBUTES))
        origin = origins.of_backbone(PICTURE, spec, trained, recipe.pretrained, recipe.weights)
        head = Head(self.architecture, branches=names + (FREE_BRANCH,) * recipe.hidden_layer, agreement=not trained)
        plan = Plan.of(material, [origin], head, [*own, *branches], recipe.terms)
        return dataclasses.replace(plan, self_labelled=tuple(name for name in names if name not in material.given))

    def finished(self, manifest: Manifest) -> Manifest:
        main = manifest.targets[0]
        named = [name for name in main.classes if main.kind is Kind.CLASS and fold(name) == NEUTRAL]
        framing = manifest.picture.framing
        return (
            manifest
            if framing.face or framing.portrait
            else dataclasses.replace(manifest, neutral_class=min(named, default=None))
        )

    def framing(self) -> Framing:
        usual, recipe = registry.find(self.recipe.backbone).framing, self.recipe
        return dataclasses.replace(usual, size=recipe.image_size or usual.size, face=usual.face or recipe.faces)

    def labels(self, plan: Plan, passes: Passes) -> Vectors:
        found = super().labels(plan, passes)
        if not plan.self_labelled:
            return found
        labeller = registry.find(registry.DEFAULT)
        made = passes.frozen(registry.pinned_trunk(), labeller.framing)
        if labeller.text and set(plan.self_labelled) & set(LATE_ATTRIBUTES):
            made = made | attributes.ZeroShotLabeller(labeller.text)(made["pooled"])
        return found | {name: made[name] for name in plan.self_labelled}

    def joined(self, plan: Plan, passes: Passes) -> tuple[keras.Model, keras.Model, Callable[..., loop.Problem]]:
        """A trunk and a head that train as one network, and a function from its batches to the problem."""
        manifest, precision, schedule = plan.manifest, origins.precision_of(self.recipe), self.schedule(plan, passes)
        with passes.cluster.strategy.scope():
            trunk = plan.origins[PICTURE].build(precision)
            head = a4net.head(manifest.with_widths(a4net.feature_widths(trunk)))
            network = a4net.whole(taps.vectors_only(trunk), head)
            losses = objective(manifest, manifest.targets, self.recipe)
            optimizer = self.optimizer(schedule, network, losses, precision)
        return trunk, head, lambda batches: loop.Problem(network, losses, optimizer, batches, schedule)


def objective(manifest: Manifest, targets: Sequence[Target], recipe: Recipe) -> Objective:
    """The user's own targets have fixed weights; a branch's is learned unless the recipe gives it."""
    weights = {t.name: _NUMBER_WEIGHT if t.kind is Kind.NUMBER else 1.0 for t in manifest.own_targets}
    by_flag = zip(ATTRIBUTES, recipe.loss_weights or (), strict=False)
    return Objective(targets, weights | {name: weight for name, weight in by_flag if name in manifest.head.branches})
