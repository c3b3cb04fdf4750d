"""What a run will make, and from what."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from emotion_tf.data import rows
from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import Head, Manifest
from emotion_tf.models.stored import SEEN_PICTURES
from emotion_tf.training.material import Material
from emotion_tf.training.origins import TrunkOrigin
from emotion_tf.vectors import Vectors


@dataclasses.dataclass(frozen=True)
class Plan:
    """`self_labelled` names the attributes that no data set provides."""

    manifest: Manifest
    origins: Mapping[str, TrunkOrigin]
    material: Material
    self_labelled: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, material: Material, origins: Sequence[TrunkOrigin], head: Head, targets: Sequence[Target], terms: str
    ) -> "Plan":
        """The first target is the main one. A run takes on the terms of those that it builds on."""
        inherited = dict.fromkeys(origin.run[0].manifest.terms for origin in origins if origin.run)
        manifest = Manifest(
            {origin.view: origin.spec for origin in origins},
            head,
            tuple(targets),
            main=None if targets[0].kind is Kind.NUMBER else targets[0].name,
            terms=" ".join(filter(None, (*inherited, terms))),
        )
        return cls(manifest, {origin.view: origin for origin in origins}, material)

    @property
    def from_pixels(self) -> bool:
        return any(origin.trained for origin in self.origins.values())

    def seen_pictures(self) -> Vectors:
        """By use, the pictures that shaped the model, those of the runs that it builds on included."""
        parts = {"training": self.material.training, "calibration": self.material.calibration}
        earlier = [origin.run[0].tensors(SEEN_PICTURES) for origin in self.origins.values() if origin.run]
        return {
            use: np.unique(np.concatenate([rows.pictures_of(own), *(each[use] for each in earlier)]))
            for use, own in parts.items()
        }
