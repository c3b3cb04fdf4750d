"""The passes that a model of pictures needs, and the fields that it makes of them."""

from collections.abc import Callable
from typing import Any

from emotion_tf.engines import words
from emotion_tf.engines.head import HeadRunner
from emotion_tf.errors import EmotionError
from emotion_tf.inference import schema
from emotion_tf.inference.analysis import Analysis, Look
from emotion_tf.inference.question import Question
from emotion_tf.labels import Target
from emotion_tf.manifest import PICTURE
from emotion_tf.models import saved
from emotion_tf.models.stored import ModelFolder
from emotion_tf.vectors import Vectors


class PictureReader:
    """A4Net, on the whole picture or on one part of a person."""

    def __init__(self, model: ModelFolder) -> None:
        self.model, self._head = model, HeadRunner(model)
        self.trunks = {PICTURE: saved.trunk(model)}

    def look(self, part: str | None = None, person: int = 0) -> Look:
        return Look(self.trunks[PICTURE].identity, self.model.manifest.picture.framing, part, person)

    def looks(self, _: Analysis) -> list[Look]:
        return [self.look()]

    def outputs(self, analysis: Analysis, part: str | None = None, person: int = 0) -> Vectors:
        return self._head(analysis.features[self.look(part, person)])

    def answerer(self, question: Question) -> Callable[[Analysis], dict[str, Any]]:
        """A function that gives a picture's fields."""
        fields, target = question.fields(self.model.manifest), question.words
        scorer = target and self.word_scorer(target)

        def answer(analysis: Analysis) -> dict[str, Any]:
            outputs = self.outputs(analysis)
            if target and scorer:
                outputs[target.name] = target.activate(scorer(analysis.features[self.look()]["pooled"]))
            return schema.filled(fields, outputs)

        return answer

    def word_scorer(self, target: Target) -> words.Scorer:
        if not (tower := saved.text_tower(self.model)):
            raise EmotionError("scoring words needs a model on a frozen backbone with a text tower, such as `picture`")
        return words.Scorer(tower, target.classes)
