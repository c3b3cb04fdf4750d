"""Decides, from the data, what a run predicts and which pictures it trains and calibrates on."""

import dataclasses
from collections.abc import Callable, Sequence

import keras
import numpy as np

from emotion_tf import labels
from emotion_tf.backbones import registry
from emotion_tf.backbones.spec import Network
from emotion_tf.data import attributes, features, rows
from emotion_tf.data.records import Records
from emotion_tf.data.rows import Rows
from emotion_tf.engines.keras_engine import KerasEngine
from emotion_tf.errors import EmotionError
from emotion_tf.framing import Framing
from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import FACE, FREE_BRANCH, PICTURE, Architecture, Head, Manifest
from emotion_tf.models.stored import SEEN_PICTURES, ModelFolder
from emotion_tf.system.progress import log
from emotion_tf.tfrecords import splits
from emotion_tf.training import trunks
from emotion_tf.training.cluster import Cluster
from emotion_tf.training.recipe import PeopleRecipe, Recipe
from emotion_tf.vectors import Vectors

_MAIN_NAMES = ("emotion", "emotions", "label", "labels", "class", "mood")


@dataclasses.dataclass(frozen=True)
class Plan:
    """`self_labelled` names the attributes that no data set provides. `base` is the run that a probe builds on."""

    manifest: Manifest
    origins: dict[str, trunks.TrunkOrigin]
    self_labelled: tuple[str, ...]
    training: list[Rows]
    calibration: list[Rows]
    base: ModelFolder | None
    cluster: Cluster
    engine: str
    _features: dict[tuple[str, Framing, str], Vectors] = dataclasses.field(default_factory=dict)

    @property
    def rows(self) -> list[Rows]:
        return self.training + self.calibration

    @property
    def training_count(self) -> int:
        return sum(map(len, self.training))

    def labels(self) -> Vectors:
        """Each target's labels, for `rows`."""
        found = {target.name: rows.labels_of(self.rows, target) for target in self.manifest.targets}
        if self.self_labelled:
            labeller = registry.find(registry.DEFAULT)
            made = self.features(registry.pinned_trunk(), framing=labeller.framing)
            if labeller.text and set(self.self_labelled) & set(labels.LATE_ATTRIBUTES):
                made = made | attributes.ZeroShotLabeller(labeller.text)(made["pooled"])
            found |= {name: made[name] for name in self.self_labelled}
        return found

    def features(self, trunk: Network, view: str = PICTURE, framing: Framing | None = None) -> Vectors:
        """For `rows`. Labelling and training often want the same trunk's, so they are kept."""
        framing = framing or self.manifest.trunks[view].framing
        if (key := (trunk.identity, framing, view)) not in self._features:
            own = features.of_rows(self._share(self.rows), trunk, framing, self.engine, view)
            self._features[key] = self.cluster.join(own)
        return self._features[key]

    def held_out_features(self, trunk: keras.Model, view: str) -> Callable[[], Vectors]:
        """Each call runs a trunk that is being trained over the calibration rows, which the workers share out."""
        engine, own = KerasEngine(Network("", lambda: trunk)), self._share(self.calibration)
        framing, count = self.manifest.trunks[view].framing, sum(map(len, own))
        return lambda: self.cluster.join(features.extract(features.crops_of(own, view), count, engine, framing, False))

    def seen_pictures(self) -> Vectors:
        """By use, the pictures that shaped the model, those of the runs that it builds on included."""
        seen = {"training": rows.pictures_of(self.training), "calibration": rows.pictures_of(self.calibration)}
        earlier = [origin.run[0].tensors(SEEN_PICTURES) for origin in self.origins.values() if origin.run]
        return {use: np.unique(np.concatenate([each[use] for each in (seen, *earlier)])) for use in seen}

    def _share(self, parts: Sequence[Rows]) -> list[Rows]:
        return rows.within(parts, self.cluster.share(sum(map(len, parts))))


def make(sets: Sequence[Records], recipe: Recipe, cluster: Cluster) -> Plan:
    of_people = any(records.people for records in sets)
    given = {target.name: target for target in rows.merge_targets(sets)}
    training, calibration = _divide(sets, recipe.val_fraction)
    own = _own_targets(given, recipe, training, of_people)
    base = ModelFolder.open(recipe.probe) if recipe.probe else None
    if (base or not of_people) and recipe.people != PeopleRecipe():
        raise EmotionError("MBN's flags need data with a box for each person, such as EMOTIC, and no --probe")
    if recipe.hidden_layer and (base or of_people or recipe.trains_trunk):
        raise EmotionError("--hidden_layer is for whole pictures on a frozen backbone, and no --probe")

    if base:
        if base.manifest.head.is_mbn:
            raise EmotionError("--probe takes a model of whole pictures; give a people model's run as --body")
        network, origins = (
            base.manifest,
            {PICTURE: trunks.TrunkOrigin(PICTURE, base.manifest.picture, run=(base, PICTURE))},
        )
    elif of_people:
        network, origins = _mbn(sets, recipe, training)
    else:
        network, origins = _a4net(given, own, recipe)
    branches = network.attributes
    if clash := [target.name for target in own if target.name in {branch.name for branch in branches}]:
        raise EmotionError(f"{clash[0]!r} is one of that run's branches: rename the column")
    inherited = dict.fromkeys(origin.run[0].manifest.terms for origin in origins.values() if origin.run)
    manifest = dataclasses.replace(
        network,
        targets=(*own, *branches),
        main=None if own[0].kind is Kind.NUMBER else own[0].name,
        neutral=recipe.neutral_zone,
        terms=" ".join(filter(None, (*inherited, recipe.terms))),
    )
    self_labelled = () if base else tuple(target.name for target in branches if target.name not in given)
    return Plan(manifest, origins, self_labelled, training, calibration, base, cluster, recipe.engine)


def _own_targets(given: dict[str, Target], recipe: Recipe, training: list[Rows], of_people: bool) -> list[Target]:
    if unknown := [name for name in recipe.targets if name not in given]:
        raise EmotionError(f"expected --targets among the data's, {', '.join(given)}; got {', '.join(unknown)}")
    if recipe.targets:
        own = [given[name] for name in dict.fromkeys(recipe.targets)]
    elif of_people:
        own = [t for t in given.values() if t.name not in labels.PRETEXT and not _unlabelled(training, t)]
    else:
        # A table that labels nothing but, say, `scene` wants a scene model, not a branch.
        own = [target for target in given.values() if not _is_attribute(target)]
    own = sorted(own or given.values(), key=lambda t: (t.kind is Kind.NUMBER, t.name not in _MAIN_NAMES))
    if (
        of_people
        and (pretext := {t.name in labels.PRETEXT for t in own}) != {False}
        and (recipe.probe or len(pretext) > 1)
    ):
        raise EmotionError("gender and age are a task for pre-training the body branch: they cannot join other targets")
    for target in own:
        _check_learnable(target, training)
    if recipe.neutral_zone and (of_people or not {"valence", "arousal"} <= {t.name for t in own if not t.classes}):
        raise EmotionError("--neutral_zone needs whole pictures that are labelled with valence and arousal")
    classes = own[0].classes if own[0].kind is Kind.CLASS else ()
    if recipe.class_mix and set(map(labels.fold, recipe.class_mix)) != set(map(labels.fold, classes)):
        raise EmotionError(f"expected --class_mix to name each class of a single-label target: {', '.join(classes)}")
    return own


def _is_attribute(target: Target) -> bool:
    return target.name in labels.ATTRIBUTES and target.kind is labels.ATTRIBUTES[target.name].kind


def _a4net(
    given: dict[str, Target], own: list[Target], recipe: Recipe
) -> tuple[Manifest, dict[str, trunks.TrunkOrigin]]:
    """The backbone and its branches, with no target of the user's yet."""
    branches = [given.get(name, standard) for name, standard in labels.ATTRIBUTES.items() if name in recipe.branches]
    branches = [target for target in branches if target not in own]
    names = tuple(target.name for target in branches)
    origin = trunks.for_pictures(recipe, names)
    architecture = Architecture.A4NET if origin.trained else Architecture.A4NET_ADAPTED
    head = Head(architecture, branches=names + (FREE_BRANCH,) * recipe.hidden_layer)
    return Manifest({PICTURE: origin.spec}, head, tuple(branches)), {PICTURE: origin}


def _mbn(
    sets: Sequence[Records], recipe: Recipe, training: list[Rows]
) -> tuple[Manifest, dict[str, trunks.TrunkOrigin]]:
    if not all(records.people for records in sets):
        raise EmotionError("data that labels people cannot be trained on together with data that labels pictures")
    origins = trunks.for_people(recipe)
    if FACE in origins and not rows.has_face(training).any():
        log.warning("The records hold no face, so the model gets no face branch.")
        del origins[FACE]
    if not origins:
        raise EmotionError("MBN needs a branch: --context, --body, or --face with records that hold faces")
    trained = any(origin.trained for origin in origins.values())
    if trained and recipe.people.fusion == "adapted":
        raise EmotionError("--fusion=adapted is for frozen branches")
    published = trained or recipe.people.fusion == "published"
    if published and recipe.people.label_table:
        raise EmotionError("--label_table is for --fusion=adapted")
    head = Head(Architecture.MBN if published else Architecture.MBN_ADAPTED)
    return Manifest({view: origin.spec for view, origin in origins.items()}, head, ()), origins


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


def _unlabelled(parts: list[Rows], target: Target) -> bool:
    return bool(np.isnan(rows.labels_of(parts, target)).all())


def _check_learnable(target: Target, training: list[Rows]) -> None:
    if _unlabelled(training, target):
        raise EmotionError(f"no training picture has a label for {target.name!r}")
    if target.kind is Kind.CLASS and len(target.classes) < 2:
        raise EmotionError(
            f"expected two or more classes of {target.name!r}; found only {target.classes[0]!r}. "
            "If that is a table's column and no label, name it in --ignore_columns"
        )
