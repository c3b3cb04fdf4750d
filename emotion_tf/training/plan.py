"""Decides, from the data, what a run predicts and which pictures it trains and calibrates on."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from emotion_tf import labels
from emotion_tf.backbones import registry
from emotion_tf.backbones.spec import Network
from emotion_tf.data import features, rows
from emotion_tf.data.records import Records
from emotion_tf.data.rows import Rows
from emotion_tf.errors import EmotionError
from emotion_tf.images import Framing
from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import SEEN_PICTURES, Manifest, ModelFolder
from emotion_tf.store import Vectors
from emotion_tf.tfrecords import splits
from emotion_tf.training.recipe import Recipe

_MAIN_NAMES = ("emotion", "emotions", "label", "labels", "class", "mood")


@dataclasses.dataclass(frozen=True)
class Plan:
    """`self_labelled` names the attributes that no data set provides. `base` is the run that a probe builds on."""

    manifest: Manifest
    self_labelled: tuple[str, ...]
    training: list[Rows]
    calibration: list[Rows]
    base: ModelFolder | None
    _features: dict[tuple[str, Framing], Vectors] = dataclasses.field(default_factory=dict)

    @property
    def rows(self) -> list[Rows]:
        return self.training + self.calibration

    @property
    def training_count(self) -> int:
        return sum(map(len, self.training))

    def features(self, trunk: Network, framing: Framing, engine: str) -> Vectors:
        """For `rows`. Labelling and training often want the same trunk's, so they are kept."""
        if (key := (trunk.identity, framing)) not in self._features:
            self._features[key] = features.of_rows(self.rows, trunk, framing, engine)
        return self._features[key]

    def seen_pictures(self) -> Vectors:
        """By use, the pictures that shaped the model, a probe's base included."""
        seen = {"training": rows.pictures_of(self.training), "calibration": rows.pictures_of(self.calibration)}
        earlier = self.base.tensors(SEEN_PICTURES) if self.base else seen
        return {use: np.union1d(pictures, earlier[use]) for use, pictures in seen.items()}


def make(sets: Sequence[Records], recipe: Recipe) -> Plan:
    given = {target.name: target for target in rows.merge_targets(sets)}
    # A table that labels nothing but, say, `scene` wants a scene model, not a branch.
    own = [target for target in given.values() if not _is_attribute(target)] or list(given.values())
    own.sort(key=lambda target: (target.kind is Kind.NUMBER, target.name not in _MAIN_NAMES))
    if recipe.neutral_zone and not {"valence", "arousal"} <= {t.name for t in own if t.kind is Kind.NUMBER}:
        raise EmotionError("--neutral_zone needs data that is labelled with valence and arousal")
    training, calibration = _divide(sets, recipe.val_fraction)
    for target in own:
        _check_learnable(target, rows.labels_of(training, target))

    base = ModelFolder.open(recipe.probe) if recipe.probe else None
    network = base.manifest if base else _new_network(given, own, recipe)
    branches = network.targets[len(network.own_targets) :]
    if clash := [target.name for target in own if target.name in network.branches]:
        raise EmotionError(f"{clash[0]!r} is one of that run's branches: rename the column")
    manifest = dataclasses.replace(
        network,
        targets=(*own, *branches),
        main=None if own[0].kind is Kind.NUMBER else own[0].name,
        neutral=recipe.neutral_zone,
        terms=f"{network.terms} {recipe.terms}".strip(),
    )
    self_labelled = () if base else tuple(target.name for target in branches if target.name not in given)
    return Plan(manifest, self_labelled, training, calibration, base)


def _is_attribute(target: Target) -> bool:
    return target.name in labels.ATTRIBUTES and target.kind is labels.ATTRIBUTES[target.name].kind


def _new_network(given: dict[str, Target], own: list[Target], recipe: Recipe) -> Manifest:
    """The backbone and its branches, with no target of the user's yet."""
    branches = [given.get(name, standard) for name, standard in labels.ATTRIBUTES.items() if name in recipe.branches]
    branches = [target for target in branches if target not in own]
    framing = registry.find(recipe.backbone).framing
    framing = dataclasses.replace(framing, size=recipe.image_size or framing.size)
    names = tuple(target.name for target in branches)
    return Manifest(recipe.backbone, framing, tuple(branches), None, names, fine_tuned=recipe.trains_trunk)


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
        raise EmotionError(
            f"expected two or more classes of {target.name!r}; found only {target.classes[0]!r}. "
            "If that is a table's column and no label, name it in --ignore_columns"
        )
