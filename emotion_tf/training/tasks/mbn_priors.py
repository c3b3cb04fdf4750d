"""How MBN's adapted head learns from a few hundred people: from words, and from which labels go together.

The settings were chosen by cross-validation over 878 of EMOTIC's people; benchmarks/accuracy.py repeats it.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

import keras
import numpy as np

from emotion_tf.backbones.spec import TextTower
from emotion_tf.engines import words
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import FACE, HAS_FACE, output_name
from emotion_tf.models import category_words, heads
from emotion_tf.tfrecords import emotic, emotic_forms
from emotion_tf.training.losses import Objective
from emotion_tf.vectors import Vectors

# The spread of what the words alone predict, in units of the labels' own.
_WORDS_SPREAD = 0.25
# The ridge penalty on weights' distance from the words, for features of unit length.
_RIDGE = 7.0
_FACE_GAIN = 0.5**0.5
# The fusion layer can learn a few people by heart, so it has half its say only with this many.
_HALF_TRUST = 10_000
# Correlations from this many rows are believed by half.
_HALF_BELIEF = 100


@dataclasses.dataclass(frozen=True)
class LabelStatistics:
    """Over the categories and ratings side by side. `columns` says where each target lies, by its index."""

    targets: Sequence[Target]
    columns: dict[int, slice]
    means: np.ndarray
    spreads: np.ndarray
    correlations: np.ndarray

    @classmethod
    def of(cls, targets: Sequence[Target], labels: Vectors, table: str | None) -> "LabelStatistics":
        """From a table of EMOTIC's labels, whose pictures are not needed, or else from the training labels."""
        if table:
            rows = [emotic.labels_of(annotation) for annotation in emotic_forms.read(Path(table))]
            if not rows:
                raise EmotionError(f"{table} has no rows")
            labels = {target.name: np.array([row[target.name] for row in rows]) for target in targets}
        columns, width = {}, 0
        for index, target in enumerate(targets):
            if target.kind is not Kind.CLASS:
                columns[index] = slice(width, width := width + target.output_width)
        values = np.ma.masked_invalid(_side_by_side(targets, columns, labels))
        means, spreads = values.mean(axis=0).filled(0), np.maximum(values.std(axis=0).filled(1), 0.1)
        scores = ((values - means) / spreads).filled(0)
        correlations = scores.T @ scores / (len(scores) + _HALF_BELIEF)
        np.fill_diagonal(correlations, 1)
        return cls(targets, columns, means, spreads, correlations)

    def rates(self) -> Vectors:
        return {self.targets[index].name: self.means[part] for index, part in self._categories().items()}

    def blended(self, labels: Vectors) -> Vectors:
        """Each category's label mixed with those that go with it, so that a rare one borrows from common ones."""
        values = np.ma.masked_invalid(_side_by_side(self.targets, self.columns, labels))
        mixed = ((values - values.mean(axis=0)) / self.spreads).filled(0) @ self.correlations
        mixed = np.where(np.ma.getmaskarray(values), np.nan, mixed / np.maximum(mixed.std(axis=0), 1e-6))
        return {output_name(index): mixed[:, part].astype("f4") for index, part in self._categories().items()}

    def directions(self, tower: TextTower) -> np.ndarray:
        """A direction in the trunk's space for each column: the categories' words, mixed as their labels are."""
        found = np.zeros((len(self.means), 0))
        for index, part in self._categories().items():
            looks = [category_words.LOOKS[name] for name in self.targets[index].classes]
            named = words.embed_names(tower, [look for each in looks for look in each], category_words.PROMPTS)
            named = words.unit(named.reshape(len(looks), -1, named.shape[1]).mean(axis=1))
            found = self.correlations[:, part] @ words.unit(named - named.mean(axis=0))
        return found

    def _categories(self) -> dict[int, slice]:
        return {index: part for index, part in self.columns.items() if self.targets[index].kind is Kind.MULTILABEL}


def _side_by_side(targets: Sequence[Target], columns: Mapping[int, slice], labels: Vectors) -> np.ndarray:
    return np.hstack([np.empty((len(labels[targets[0].name]), 0)), *(labels[targets[index].name] for index in columns)])


def start(
    head: keras.Model,
    objective: Objective,
    statistics: LabelStatistics,
    features: Vectors,
    towers: Mapping[str, TextTower | None],
) -> None:
    """Standardises the head's inputs, starts its outputs from the words, and holds them near there."""
    count, blocks, energy = len(features[next(iter(towers))]), [], 0.0
    predicted = np.zeros((count, len(statistics.means)))
    for view, tower in towers.items():
        seen = features[HAS_FACE][:, 0] > 0 if view == FACE else np.ones(count, bool)
        gain, rows = _FACE_GAIN if view == FACE else 1.0, features[view][seen]
        standard = heads.measure_input(head, view, rows, gain)[1]
        directions = statistics.directions(tower) if tower else np.empty((0, 0))
        blocks.append(gain * directions.T if directions.size else np.zeros((rows.shape[1], len(statistics.means))))
        predicted[seen] += standard @ blocks[-1]
        energy += gain**2 * rows.shape[1]
    kernel = np.vstack(blocks) * _WORDS_SPREAD / np.maximum(predicted.std(axis=0), 1e-6)
    head.get_layer("fusion_gain").gain.assign(count / (count + _HALF_TRUST))
    for index in range(len(statistics.targets)):
        layer = heads.output_layer(head, index)
        if part := statistics.columns.get(index):
            layer.kernel.assign(np.pad(kernel[:, part], ((0, layer.kernel.shape[0] - len(kernel)), (0, 0))))
        objective.anchor(layer.kernel, 2 * _RIDGE * energy / count)
