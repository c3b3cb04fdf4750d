"""What the audit knows of the pictures apart from their labels: features, the classes' names, and an adviser."""

import functools
from collections.abc import Sequence

import numpy as np

from emotion_tf.backbones import registry
from emotion_tf.data import features, rows
from emotion_tf.data.rows import Rows
from emotion_tf.engines import words
from emotion_tf.errors import EmotionError
from emotion_tf.evaluation import scoring
from emotion_tf.labels import Kind, Target, fold
from emotion_tf.manifest import BODY, CONTEXT, PICTURE
from emotion_tf.models import stored
from emotion_tf.vectors import Vectors

AUTO = "auto"


class Embeddings:
    """The default frozen trunk's, from the cache that `train` fills too. A person has the picture's and the body's."""

    def __init__(self, parts: Sequence[Rows], engine: str) -> None:
        trunk, views = registry.frozen_trunk(), (CONTEXT, BODY) if parts[0].records.people else (PICTURE,)
        network, self._text = registry.pinned_trunk(trunk), registry.find(trunk.backbone).text
        self._views = [words.unit(features.of_rows(parts, network, trunk.framing, engine, v)["pooled"]) for v in views]

    def features(self, chosen: np.ndarray) -> np.ndarray:
        return np.hstack([view[chosen] for view in self._views])

    def by_names(self, target: Target, chosen: np.ndarray) -> list[np.ndarray]:
        """A witness for each view: the classes' names, scored as `predict --labels` scores words."""
        if not (target.classes and self._text):
            return []
        scorer = words.Scorer(self._text, target.classes)
        return [scorer(view[chosen]) for view in self._views]


class Adviser:
    """A trained model, whose answers are one more witness for the pictures that it was not trained on."""

    def __init__(self, name: str, parts: Sequence[Rows], engine: str) -> None:
        people = parts[0].records.people
        self.name = ("people" if people else "picture") if name == AUTO else name
        self._model, self._parts, self._engine = stored.ModelFolder.open(self.name), parts, engine
        if self._model.manifest.head.is_mbn != people:
            raise EmotionError(
                f"expected --adviser to read {'people' if people else 'whole pictures'}, as the data does"
            )
        self.terms = self._model.manifest.terms
        self.unseen = ~np.isin(rows.pictures_of(parts), self._model.tensors(stored.SEEN_PICTURES)["training"])

    @functools.cached_property
    def _outputs(self) -> Vectors:
        return scoring.predictions(self._model, self._parts, self._engine)

    def witness(self, target: Target) -> np.ndarray | None:
        """For every row; None if the model has no number of that name, or no two of those classes."""
        own = self._model.manifest.own_targets
        if target.kind is Kind.NUMBER:
            alike = [each for each in own if each.kind is Kind.NUMBER and fold(each.name) == fold(target.name)]
            return self._outputs[alike[0].name] if alike else None
        names = list(map(fold, target.classes))
        best = max(own, key=lambda each: len(set(map(fold, each.classes)).intersection(names)))
        shared = {names.index(fold(name)): place for place, name in enumerate(best.classes) if fold(name) in names}
        if len(shared) < 2:
            return None
        found = np.zeros((len(self.unseen), len(names)))
        found[:, list(shared)] = np.log(self._outputs[best.name][:, list(shared.values())] + 1e-6)
        return found
