"""Which of people's labels go together, so that a rare category can borrow from the common ones."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import output_name
from emotion_tf.tfrecords import emotic, emotic_forms
from emotion_tf.vectors import Vectors

# Correlations from this many rows are believed by half.
_HALF_BELIEF = 100
# How much of its correlates a category takes in. More helps EMOTIC's noisy labels, and blurs clean ones.
_BLEND = 0.5


@dataclasses.dataclass(frozen=True)
class LabelStatistics:
    """Over the categories and ratings side by side. `columns` says where each target lies, by its index."""

    targets: Sequence[Target]
    columns: dict[int, slice]
    means: np.ndarray
    correlations: np.ndarray

    @classmethod
    def of(cls, targets: Sequence[Target], labels: Vectors, table: str | None) -> "LabelStatistics":
        """From a table of EMOTIC's labels, whose pictures are not needed, or else from the training labels."""
        if table:
            rows = [emotic.labels_of(annotation) for annotation in emotic_forms.read(Path(table))]
            if not rows:
                raise EmotionError(f"{table} has no rows")
            if strays := [target.name for target in targets if target not in (emotic.EMOTIONS, *emotic.RATINGS)]:
                raise EmotionError(f"--label_table is for EMOTIC's categories and ratings, not for {', '.join(strays)}")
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
        return cls(targets, columns, means, correlations)

    def rates(self) -> Vectors:
        return {self.targets[index].name: self.means[part] for index, part in self._categories().items()}

    def blended(self, labels: Vectors) -> Vectors:
        """Each category's label mixed with those that go with it, so that a rare one borrows from common ones."""
        values = np.ma.masked_invalid(_side_by_side(self.targets, self.columns, labels))
        scores = ((values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 0.1)).filled(0)
        mixed = _BLEND * scores @ self.correlations + (1 - _BLEND) * scores
        mixed = np.where(np.ma.getmaskarray(values), np.nan, mixed / np.maximum(mixed.std(axis=0), 1e-6))
        return {output_name(index): mixed[:, part].astype("f4") for index, part in self._categories().items()}

    def spread_over(self, index: int, by_category: np.ndarray) -> np.ndarray:
        """From a row for each category of one target to a row for each column, mixed as their labels are."""
        return self.correlations[:, self.columns[index]] @ by_category

    def _categories(self) -> dict[int, slice]:
        return {index: part for index, part in self.columns.items() if self.targets[index].kind is Kind.MULTILABEL}


def _side_by_side(targets: Sequence[Target], columns: Mapping[int, slice], labels: Vectors) -> np.ndarray:
    return np.hstack([np.empty((len(labels[targets[0].name]), 0)), *(labels[targets[index].name] for index in columns)])
