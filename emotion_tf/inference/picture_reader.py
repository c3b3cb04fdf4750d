"""The passes that a model of pictures needs, and the fields that it makes of them."""

from typing import Any

from emotion_tf.engines.head import HeadRunner
from emotion_tf.inference import schema
from emotion_tf.inference.analysis import Analysis, Look
from emotion_tf.manifest import PICTURE
from emotion_tf.models import saved
from emotion_tf.models.stored import ModelFolder


class PictureReader:
    """A4Net, on the whole picture or on one part of a person."""

    def __init__(self, model: ModelFolder) -> None:
        self.model, self._head = model, HeadRunner(model)
        self.trunks = {PICTURE: saved.trunk(model)}

    def look(self, part: str | None = None, person: int = 0) -> Look:
        return Look(self.trunks[PICTURE].identity, self.model.manifest.picture.framing, part, person)

    def looks(self, _: Analysis) -> list[Look]:
        return [self.look()]

    def fields(self, analysis: Analysis, part: str | None = None, person: int = 0) -> dict[str, Any]:
        return schema.fields(self.model.manifest, self._head(analysis.features[self.look(part, person)]))
