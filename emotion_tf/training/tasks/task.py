"""What every way of training is: its defaults, its checks, its plan, and the problem that it gives the loop."""

import abc
import dataclasses
from collections.abc import Callable
from typing import ClassVar

import keras

from emotion_tf.data import rows
from emotion_tf.errors import EmotionError
from emotion_tf.manifest import PERSON_VIEWS, Manifest
from emotion_tf.training import loop, optimisation
from emotion_tf.training.losses import WEIGHT, Objective
from emotion_tf.training.material import Material
from emotion_tf.training.passes import Passes
from emotion_tf.training.plan import Plan
from emotion_tf.training.recipe import Recipe
from emotion_tf.training.units import Units
from emotion_tf.vectors import Vectors

BACKBONE_FLAGS = ("backbone", "weights", "image_size", "faces")
PIXEL_FLAGS = ("fine_tune", "pretrained", "accumulate")
MBN_FLAGS = (*PERSON_VIEWS, "context_weights", "body_weights", "body_size", "fusion", "class_weights", "margin")
_NOT_FOR_ALL = (
    *BACKBONE_FLAGS,
    *PIXEL_FLAGS,
    *MBN_FLAGS,
    "hidden_layer",
    "probe",
    "train_branches",
    "label_table",
    "stand_out",
)


@dataclasses.dataclass(frozen=True)
class Setup:
    """`held_out` gives the head's inputs for the calibration rows, as they are now.

    `trunk_files` is called once training has ended. `base_rates` are for multi-label outputs that are not logits.
    """

    problem: loop.Problem
    head: keras.Model
    units: Units
    held_out: Callable[[], Vectors]
    trunk_files: Callable[[], dict[str, bytes]]
    base_rates: Vectors = dataclasses.field(default_factory=dict)


class Task(abc.ABC):
    """`trains` says what, in a few words. `takes` names its own among the flags that are not for every task."""

    trains: ClassVar[str]
    takes: ClassVar[tuple[str, ...]]
    pace: optimisation.Pace

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        changed = [name for name in _NOT_FOR_ALL if getattr(recipe, name) != getattr(Recipe, name)]
        if foreign := [name for name in changed if name not in self.takes]:
            flags = " or ".join(f"--{'no' * (getattr(recipe, name) is False)}{name}" for name in foreign)
            raise EmotionError(f"this trains {self.trains}, which takes no {flags}")

    @abc.abstractmethod
    def plan(self, material: Material) -> Plan:
        """Refuses data that it cannot learn from. Nothing is built or computed yet."""

    def labels(self, plan: Plan, passes: Passes) -> Vectors:
        """Each target's labels and each row's weight, for the training rows and then the others."""
        found = {target.name: rows.labels_of(plan.material.rows, target) for target in plan.manifest.targets}
        return found | {WEIGHT: rows.weights_of(plan.material.rows)}

    @abc.abstractmethod
    def set_up(self, plan: Plan, passes: Passes, labels: Vectors) -> Setup:
        """`labels` are the training rows'."""

    def finished(self, manifest: Manifest) -> Manifest:
        """Has the last word on the calibrated model's manifest."""
        return manifest

    def schedule(self, plan: Plan, passes: Passes) -> loop.Schedule:
        return optimisation.schedule(self.recipe, self.pace, plan.material.training_count, passes.cluster.replicas)

    def optimizer(
        self, schedule: loop.Schedule, network: keras.Model, objective: Objective, precision: str = "float32"
    ) -> keras.optimizers.Optimizer:
        return optimisation.optimizer(self.recipe, self.pace, schedule, network, objective, precision)
