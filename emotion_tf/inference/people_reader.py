"""The passes that a model of people needs, and the fields that it makes of them for each person."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from emotion_tf.backbones.spec import Network
from emotion_tf.engines import words
from emotion_tf.engines.engine import Engine
from emotion_tf.engines.head import HeadRunner
from emotion_tf.errors import EmotionError
from emotion_tf.inference import schema
from emotion_tf.inference.analysis import Analysis, Look
from emotion_tf.inference.people_finder import PeopleFinder
from emotion_tf.inference.picture_reader import PictureReader
from emotion_tf.inference.question import Question
from emotion_tf.inference.schema import Field
from emotion_tf.labels import Target
from emotion_tf.manifest import BODY, CONTEXT, FACE, HAS_FACE
from emotion_tf.media import boxes
from emotion_tf.models import category_words, saved
from emotion_tf.models.stored import FACE_MODEL, ModelFolder
from emotion_tf.results import Person
from emotion_tf.vectors import Vectors

NO_FACE_DETECTOR = "no face detector: people are read from body and context alone"


class PeopleReader:
    """MBN, with the detectors before it. Each expression comes from the shipped `face` model."""

    def __init__(self, model: ModelFolder, engine_for: Callable[[Network], Engine]) -> None:
        model.manifest.check_reportable()
        self.model, self._head, self.locate = model, HeadRunner(model), PeopleFinder(engine_for)
        self._expression = PictureReader(ModelFolder.open(FACE_MODEL))
        self._expression_fields = schema.expression_fields(self._expression.model.manifest)
        self.trunks = {view: saved.trunk(model, view) for view in model.manifest.trunks} | self._expression.trunks

    @property
    def finds_faces(self) -> bool:
        return self.locate.face_detector is not None

    def views(self, analysis: Analysis, person: int) -> dict[str, Look]:
        """The passes behind one person's answer. An unseen face has none."""
        return {
            view: Look(self.trunks[view].identity, spec.framing, *(() if view == CONTEXT else (view, person)))
            for view, spec in self.model.manifest.trunks.items()
            if view != FACE or analysis.subjects[person].face is not None
        }

    def looks(self, analysis: Analysis) -> Iterator[Look]:
        for person, subject in enumerate(analysis.subjects):
            yield from self.views(analysis, person).values()
            if subject.face:
                yield self._expression.look(FACE, person)

    def head_inputs(self, analysis: Analysis, person: int) -> Vectors:
        found = {view: analysis.features[look]["pooled"] for view, look in self.views(analysis, person).items()}
        blanks = {name: np.zeros(width, "f4") for name, width in self.model.manifest.head.widths.items()}
        return blanks | found | {HAS_FACE: np.array([FACE in found], "f4")}

    def fields(self, question: Question) -> list[Field]:
        return self._expression_fields + question.fields(self.model.manifest)

    def answerer(self, question: Question) -> Callable[[Analysis], dict[str, Any]]:
        """A function that gives a picture's people."""
        fields, target = question.fields(self.model.manifest), question.words
        scorer = self._word_scorer(target) if target else None

        def person(analysis: Analysis, index: int) -> Person:
            outputs = self._head(inputs := self.head_inputs(analysis, index))
            if target and scorer:
                outputs[target.name] = target.activate(scorer(inputs[BODY]))
            return Person(**self._seen(analysis, index), **schema.filled(fields, outputs))

        def answer(analysis: Analysis) -> dict[str, Any]:
            blind = analysis.job.faces is None and not self.finds_faces
            found = [person(analysis, index) for index in range(len(analysis.subjects))]
            return {"people": found, "note": NO_FACE_DETECTOR if blind else None}

        return answer

    def _word_scorer(self, target: Target) -> words.Scorer:
        if not (tower := saved.text_tower(self.model, BODY)):
            raise EmotionError("scoring people on words needs a frozen body branch with a text tower, as `people` has")
        return words.Scorer(tower, target.classes, category_words.PROMPTS)

    def _seen(self, analysis: Analysis, index: int) -> dict[str, Any]:
        """Where a person is, and what their face shows."""
        subject, found = analysis.subjects[index], dict[str, Any]()
        if analysis.job.boxes is None:
            found |= {"box": _whole_pixels(subject.box, analysis), "box_score": round(subject.score or 0, 4)}
        else:
            given = analysis.job.boxes[index].clip(0, np.tile(analysis.size, 2)).tolist()
            found["box"] = [int(side) if side == int(side) else side for side in given]
        if subject.face_box is not None:
            found["face_box"] = _whole_pixels(subject.face_box, analysis)
        if subject.face:
            found |= schema.filled(self._expression_fields, self._expression.outputs(analysis, FACE, index))
        return found


def _whole_pixels(fractions: np.ndarray, analysis: Analysis) -> list[float]:
    return list(map(round, boxes.in_pixels(fractions, analysis.size).tolist()))
