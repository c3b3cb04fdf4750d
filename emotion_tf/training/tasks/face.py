"""Trains a network of expressions, from face crops."""

import dataclasses
import functools

import keras
import numpy as np

from emotion_tf.backbones import registry
from emotion_tf.data import face_augmentation
from emotion_tf.data.feeding import Feed
from emotion_tf.engines import ranges
from emotion_tf.framing import Framing
from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import Architecture, Manifest
from emotion_tf.models import saved
from emotion_tf.training import loop
from emotion_tf.training.optimisation import Pace
from emotion_tf.training.passes import Passes
from emotion_tf.training.plan import Plan
from emotion_tf.training.recipe import Recipe
from emotion_tf.training.tasks import a4net_task
from emotion_tf.training.tasks.task import PIXEL_FLAGS, Setup
from emotion_tf.training.units import Units
from emotion_tf.vectors import Vectors

PACE = Pace(epochs=12, batch_size=64, learning_rate=1e-3, warm_up=0.08)
# The share of each label that is spread over all classes, since raters often disagree on a face.
_SMOOTHING = 0.1
# No answer for a face that can be read is a wrong one too, so doubt alone does not withhold it.
_UNCLEAR_ABOVE = 0.7
_RANGE_BATCHES = 4


class Face(a4net_task.A4NetTask):
    """A4Net without branches is a trunk and one linear layer, so the run opens like any other."""

    trains = "a network of expressions, from face crops"
    takes = ("backbone", "weights", "image_size", *PIXEL_FLAGS)
    architecture, pace = Architecture.A4NET, PACE

    def __init__(self, recipe: Recipe) -> None:
        backbone = registry.FOR_FACES if recipe.backbone == registry.DEFAULT else recipe.backbone
        super().__init__(dataclasses.replace(recipe, backbone=backbone, branches=()))

    def framing(self) -> Framing:
        return Framing(super().framing().size, portrait=True)

    def set_up(self, plan: Plan, passes: Passes, labels: Vectors) -> Setup:
        recipe, manifest, framing = self.recipe, plan.manifest, plan.manifest.picture.framing
        trunk, head, fed_by = self.joined(plan, passes)

        smooth = {t.name: smoothed(t, labels[t.name]) for t in manifest.targets if t.kind is Kind.CLASS}
        units = Units(manifest.targets, labels | smooth)
        batches = functools.partial(
            face_augmentation.batches, plan.material.training, units.labels, framing.size, recipe.seed
        )
        problem = fed_by(batches)
        return Setup(problem, head, units, passes.held_out(trunk, framing), lambda: self._files(trunk, problem))

    def finished(self, manifest: Manifest) -> Manifest:
        has_unclear = manifest.targets[0].classes[-1:] == ("unclear",)
        return dataclasses.replace(manifest, unclear=_UNCLEAR_ABOVE) if has_unclear else manifest

    def _files(self, trunk: keras.Model, problem: loop.Problem) -> dict[str, bytes]:
        files = saved.trunk_files(self.recipe.backbone, trunk, halved=True)
        if self.recipe.backbone != registry.FOR_FACES:
            return files
        sample = problem.batches(Feed(problem.schedule.batch_size)).take(_RANGE_BATCHES)
        return files | saved.range_files(ranges.measure(trunk, (inputs["pixels"] for inputs, _ in sample)))


def smoothed(target: Target, labels: np.ndarray) -> np.ndarray:
    """Shares of every class. A set that lacks a class counts against it: a face that got a name was not unclear."""
    shares = target.shares(labels)
    if not target.groups:
        shares = np.where(np.isnan(shares).all(axis=1, keepdims=True), np.nan, np.nan_to_num(shares))
    offered = np.maximum((~np.isnan(shares)).sum(axis=1, keepdims=True), 1)
    return (1 - _SMOOTHING) * shares + _SMOOTHING / offered
