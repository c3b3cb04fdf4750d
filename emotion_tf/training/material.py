"""What a run has to learn from: the rows that it trains and calibrates on, and their targets."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from emotion_tf import labels
from emotion_tf.data import rows, targets
from emotion_tf.data.records import Records
from emotion_tf.data.rows import Rows
from emotion_tf.data.scales import check_scales
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind, Target
from emotion_tf.tfrecords import splits
from emotion_tf.training.recipe import Recipe

_MAIN_NAMES = ("emotion", "emotions", "label", "labels", "class", "mood")


@dataclasses.dataclass(frozen=True)
class Material:
    """`given` holds every target that some set labels."""

    sets: Sequence[Records]
    given: dict[str, Target]
    training: list[Rows]
    calibration: list[Rows]

    @classmethod
    def of(cls, sets: Sequence[Records], val_fraction: float) -> "Material":
        check_scales(sets)
        given = {
            target.name: target for target in targets.merged([target for records in sets for target in records.targets])
        }
        return cls(sets, given, *_divide(sets, val_fraction))

    @property
    def of_people(self) -> bool:
        return any(records.people for records in self.sets)

    @property
    def rows(self) -> list[Rows]:
        return self.training + self.calibration

    @property
    def training_count(self) -> int:
        return sum(map(len, self.training))

    def own_targets(self, recipe: Recipe) -> list[Target]:
        """Those that the run is for, the main one first."""
        if unknown := [name for name in recipe.targets if name not in self.given]:
            given = ", ".join(self.given)
            raise EmotionError(f"expected --targets among the data's, {given}; got {', '.join(unknown)}")
        own = [self.given[name] for name in dict.fromkeys(recipe.targets)]
        # A table that labels nothing but, say, `scene` wants a scene model, not a branch.
        own = own or list(filter(self._wanted_unasked, self.given.values())) or list(self.given.values())
        own.sort(key=lambda target: (target.kind is Kind.NUMBER, target.name not in _MAIN_NAMES))
        if self.of_people and len({target.name in labels.PRETEXT for target in own}) > 1:
            raise EmotionError(
                "gender and age are a task for pre-training the body branch: they cannot join other targets"
            )
        for target in own:
            self._check_learnable(target)
        classes = own[0].classes if own[0].kind is Kind.CLASS else ()
        if recipe.class_mix and set(map(labels.fold, recipe.class_mix)) != set(map(labels.fold, classes)):
            raise EmotionError(
                f"expected --class_mix to name each class of a single-label target: {', '.join(classes)}"
            )
        return own

    def _wanted_unasked(self, target: Target) -> bool:
        if self.of_people:
            return target.name not in labels.PRETEXT and not self._unlabelled(target)
        return not (target.name in labels.ATTRIBUTES and target.kind is labels.ATTRIBUTES[target.name].kind)

    def _unlabelled(self, target: Target) -> bool:
        return bool(np.isnan(rows.labels_of(self.training, target)).all())

    def _check_learnable(self, target: Target) -> None:
        if self._unlabelled(target):
            raise EmotionError(f"no training picture has a label for {target.name!r}")
        if target.kind is Kind.CLASS and len(target.classes) < 2:
            raise EmotionError(
                f"expected two or more classes of {target.name!r}; found only {', '.join(map(repr, target.classes))}. "
                "If that is a table's column and no label, name it in --ignore_columns"
            )


def _divide(sets: Sequence[Records], val_fraction: float) -> tuple[list[Rows], list[Rows]]:
    training, calibration = [], []
    for records in sets:
        if splits.TRAIN not in records.sizes:
            raise EmotionError(
                f"there is nothing to train on: the data has only {' and '.join(records.sizes)} pictures"
            )
        train = Rows.of(records, splits.TRAIN)
        if splits.VAL in records.sizes:
            calibration.append(Rows.of(records, splits.VAL))
        elif records.official and not (held_out := train.lots < val_fraction).all():
            calibration.append(train.where(held_out))
            train = train.where(~held_out)
        training.append(train)
    trained_on = rows.pictures_of(training)
    return training, [part.where(~np.isin(part.pictures, trained_on)) for part in calibration]
