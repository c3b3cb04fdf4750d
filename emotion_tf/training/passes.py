"""A run's passes of a trunk over its rows, shared out among the workers."""

from collections.abc import Callable, Sequence

import keras

from emotion_tf.backbones.spec import Network
from emotion_tf.data import features, rows
from emotion_tf.data.rows import Rows
from emotion_tf.engines.keras_engine import KerasEngine
from emotion_tf.framing import Framing
from emotion_tf.manifest import PICTURE
from emotion_tf.training.cluster import Cluster
from emotion_tf.training.material import Material
from emotion_tf.vectors import Vectors


class Passes:
    def __init__(self, material: Material, cluster: Cluster, engine: str) -> None:
        self.cluster, self._material, self._engine = cluster, material, engine
        self._kept: dict[tuple[str, Framing, str], Vectors] = {}

    def frozen(self, trunk: Network, framing: Framing, view: str = PICTURE) -> Vectors:
        """For the training rows and then the others. Labelling and training often want the same, so they are kept."""
        if (key := (trunk.identity, framing, view)) not in self._kept:
            own = features.of_rows(self._share(self._material.rows), trunk, framing, self._engine, view)
            self._kept[key] = self.cluster.join(own)
        return self._kept[key]

    def held_out(self, trunk: keras.Model, framing: Framing, view: str = PICTURE) -> Callable[[], Vectors]:
        """Each call runs a trunk that is being trained over the calibration rows."""
        engine, own = KerasEngine(Network("", lambda: trunk)), self._share(self._material.calibration)
        count = sum(map(len, own))
        return lambda: self.cluster.join(
            features.extract(features.crops_of(own, view, framing.portrait), count, engine, framing, False)
        )

    def _share(self, parts: Sequence[Rows]) -> list[Rows]:
        return rows.within(parts, self.cluster.share(sum(map(len, parts))))
