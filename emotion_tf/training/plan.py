"""Decides, from the data, what a run predicts and which pictures it trains and calibrates on."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from emotion_tf import labels
from emotion_tf.backbones.registry import Backbone
from emotion_tf.data import attributes, rows
from emotion_tf.data.records import Records
from emotion_tf.data.rows import Rows
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import Manifest
from emotion_tf.tfrecords import splits
from emotion_tf.training.recipe import Recipe

_MAIN_NAMES = ("emotion", "emotions", "label", "labels", "class", "mood")


@dataclasses.dataclass(frozen=True)
class Plan:
    """`self_labelled` names the attributes that no data set provides."""

    manifest: Manifest
    self_labelled: tuple[str, ...]
    training: list[Rows]
    calibration: list[Rows]


def make(sets: Sequence[Records], recipe: Recipe, backbone: Backbone) -> Plan:
    given = {target.name: target for target in rows.merge_targets(sets)}
    # A table that labels nothing but, say, `scene` wants a scene model, not a branch.
    own = [t for t in given.values() if t.name not in labels.ATTRIBUTES or t.kind is not labels.ATTRIBUTES[t.name].kind]
    own = own or list(given.values())
    can_label = attributes.MEASURED + (attributes.MODEL_LABELLED if backbone.text else ())
    branches = [
        given.get(name, standard)
        for name, standard in labels.ATTRIBUTES.items()
        if name in recipe.branches and (given[name] not in own if name in given else name in can_label)
    ]
    if recipe.neutral_zone and not {"valence", "arousal"} <= {t.name for t in own if t.kind is Kind.NUMBER}:
        raise EmotionError("--neutral_zone needs data that is labelled with valence and arousal")

    training, calibration = _divide(sets, recipe.val_fraction)
    for target in own:
        _check_learnable(target, rows.labels_of(training, target))
    choices = sorted((t for t in own if t.kind is not Kind.NUMBER), key=lambda t: t.name not in _MAIN_NAMES)
    manifest = Manifest(
        backbone=recipe.backbone,
        framing=backbone.framing,
        targets=(*own, *branches),
        main=choices[0].name if choices else None,
        branches=tuple(target.name for target in branches),
        neutral=recipe.neutral_zone,
        terms=recipe.terms,
    )
    return Plan(manifest, tuple(t.name for t in branches if t.name not in given), training, calibration)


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


def _check_learnable(target: Target, values: np.ndarray) -> None:
    if np.isnan(values).all():
        raise EmotionError(f"no training picture has a label for {target.name!r}")
    if target.kind is Kind.CLASS and len(target.classes) < 2:
        raise EmotionError(f"expected two or more classes of {target.name!r}; found only {target.classes[0]!r}")
