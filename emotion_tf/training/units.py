"""Labels as a network learns them."""

from collections.abc import Sequence

import keras
import numpy as np

from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import output_name
from emotion_tf.models import heads
from emotion_tf.training.losses import WEIGHT
from emotion_tf.vectors import Vectors


class Units:
    """Numbers are learned with mean 0 and spread 1, apart from the targets named in `raw`."""

    def __init__(self, targets: Sequence[Target], labels: Vectors, raw: Sequence[str] = ()) -> None:
        self.labels: Vectors = {WEIGHT: labels[WEIGHT]}
        self._moments = {}
        for index, target in enumerate(targets):
            values = labels[target.name]
            if target.kind is Kind.NUMBER and target.name not in raw and not np.isnan(values).all():
                mean, spread = np.nanmean(values, dtype=float), np.nanstd(values, dtype=float) or 1.0
                self._moments[index] = mean, spread
                values = (values - mean) / spread
            self.labels[output_name(index)] = values.astype(np.float32)

    def undo(self, index: int, outputs: np.ndarray) -> np.ndarray:
        mean, spread = self._moments.get(index, (0.0, 1.0))
        return outputs * spread + mean

    def restore(self, head: keras.Model) -> None:
        for index, (mean, spread) in self._moments.items():
            heads.rescale_output(head, index, spread, mean)
