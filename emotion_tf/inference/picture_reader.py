"""The passes that a model of pictures needs, and the fields that it makes of them."""

from typing import Any

import numpy as np

from emotion_tf.engines import words
from emotion_tf.engines.head import HeadRunner
from emotion_tf.inference import schema
from emotion_tf.inference.analysis import Analysis, Look
from emotion_tf.labels import Target
from emotion_tf.manifest import PICTURE
from emotion_tf.models import saved
from emotion_tf.models.stored import ModelFolder
from emotion_tf.vectors import Vectors

# The name of free words' target. No column has it, since their names are in lower case.
FREE_WORDS = "Words"


class PictureReader:
    """A4Net, on the whole picture or on one part of a person."""

    def __init__(self, model: ModelFolder) -> None:
        self.model, self._head = model, HeadRunner(model)
        self._fields = schema.fields_of(model.manifest)
        self.trunks = {PICTURE: saved.trunk(model)}

    def look(self, part: str | None = None, person: int = 0) -> Look:
        return Look(self.trunks[PICTURE].identity, self.model.manifest.picture.framing, part, person)

    def looks(self, _: Analysis) -> list[Look]:
        return [self.look()]

    def outputs(self, analysis: Analysis, part: str | None = None, person: int = 0) -> Vectors:
        return self._head(analysis.features[self.look(part, person)])

    def fields(self, analysis: Analysis, free: tuple[Target, np.ndarray] | None = None) -> dict[str, Any]:
        """`free` is words as a target, with the directions that turn a unit embedding into their logits."""
        if not free:
            return schema.filled(self._fields, self.outputs(analysis))
        target, directions = free
        scores = target.activate(directions @ words.unit(analysis.features[self.look()]["pooled"]))
        fields = schema.fields_of(self.model.manifest, target)
        return schema.filled(fields, self.outputs(analysis) | {target.name: scores})
