"""Finds a picture's people, and makes each one's fields from a model of people."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image

from emotion_tf.backbones.spec import Network
from emotion_tf.detection import bodies
from emotion_tf.engines.engine import Engine
from emotion_tf.engines.head import HeadRunner
from emotion_tf.errors import PictureError
from emotion_tf.inference import schema
from emotion_tf.inference.analysis import Analysis, GivenFace, Look, Subject
from emotion_tf.inference.picture_reader import PictureReader
from emotion_tf.inference.question import Question
from emotion_tf.inference.schema import Field
from emotion_tf.manifest import CONTEXT, FACE, HAS_FACE
from emotion_tf.media import boxes, images
from emotion_tf.models import saved
from emotion_tf.models.stored import FACE_MODEL, ModelFolder
from emotion_tf.results import Person
from emotion_tf.system import parallel
from emotion_tf.vectors import Vectors

NO_FACE_DETECTOR = "no face detector: people are read from body and context alone"


class PeopleReader:
    """MBN, with the detectors before it. Each expression comes from the shipped `face` model."""

    def __init__(self, model: ModelFolder, engine_for: Callable[[Network], Engine]) -> None:
        model.manifest.check_reportable()
        self.model, self._head, self._engine_for = model, HeadRunner(model), engine_for
        self._expression = PictureReader(ModelFolder.open(FACE_MODEL))
        self._expression_fields = schema.expression_fields(self._expression.model.manifest)
        self.trunks = {view: saved.trunk(model, view) for view in model.manifest.trunks} | self._expression.trunks

    @functools.cached_property
    def _find_faces(self) -> Callable[[Image.Image, np.ndarray], Sequence[Any]] | None:
        from emotion_tf.detection import faces

        return faces.finder()

    @property
    def finds_faces(self) -> bool:
        return self._find_faces is not None

    def locate(self, analyses: Iterable[Analysis], detect: bool, find_faces: bool) -> Iterator[Analysis]:
        """Gives each picture its subjects."""
        find = self._find_faces if find_faces else None
        if detect:
            analyses = self._detect(self._engine_for(bodies.network()), analyses)
        return parallel.ordered_map(functools.partial(self._cut_out, find), analyses, parallel.cores())

    def _detect(self, engine: Engine, analyses: Iterable[Analysis]) -> Iterator[Analysis]:
        def prepare(analysis: Analysis) -> tuple[Analysis, Vectors | None]:
            return analysis, bodies.inputs(analysis.image) if analysis.image and analysis.job.boxes is None else None

        for analysis, outputs in engine.map(prepare, analyses):
            if outputs:
                analysis.subjects = [
                    Subject(box, float(score)) for box, score in zip(*bodies.read(outputs), strict=True)
                ]
            yield analysis

    def _cut_out(self, find: Callable[[Image.Image, np.ndarray], Sequence[Any]] | None, analysis: Analysis) -> Analysis:
        job, analysis.detail = analysis.job, analysis.image
        if not analysis.image or not analysis.detail:
            return analysis
        if job.boxes is not None:
            analysis.subjects = list(map(Subject, boxes.as_fractions(job.boxes, analysis.size)))
            if outside := [
                box for box, x in zip(job.boxes, analysis.subjects, strict=True) if _is_speck(x.box, analysis)
            ]:
                return analysis.failed(
                    f"the box {outside[0].tolist()} covers nothing of a picture of {analysis.size} pixels"
                )
        if (
            analysis.subjects
            and analysis.image.size != analysis.size
            and not isinstance(job.source, images.Picture | PictureError)
        ):
            try:
                analysis.detail = images.decode(job.source, images.DETAIL_SIDE).image
            except PictureError as error:
                return analysis.failed(error)
        if job.faces is not None:
            for subject, pixels in zip(analysis.subjects, job.faces, strict=True):
                subject.face = None if pixels is None else GivenFace(pixels, pixels)
        elif find and analysis.subjects:
            found = find(analysis.detail, np.array([subject.box for subject in analysis.subjects]))
            for subject, face in zip(analysis.subjects, found, strict=True):
                subject.face_box, subject.face = (face.box, face) if face else (None, None)
        return analysis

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
        return self._expression_fields + Question(scale=question.scale).fields(self.model.manifest)

    def answerer(self, question: Question) -> Callable[[Analysis], dict[str, Any]]:
        """A function that gives a picture's people."""
        fields = Question(scale=question.scale).fields(self.model.manifest)

        def answer(analysis: Analysis) -> dict[str, Any]:
            blind = analysis.job.faces is None and not self.finds_faces
            found = [self._person(analysis, index, fields) for index in range(len(analysis.subjects))]
            return {"people": found, "note": NO_FACE_DETECTOR if blind else None}

        return answer

    def _person(self, analysis: Analysis, index: int, own: Sequence[Field]) -> Person:
        subject = analysis.subjects[index]
        fields = schema.filled(own, self._head(self.head_inputs(analysis, index)))
        if subject.face_box is not None:
            fields["face_box"] = _whole_pixels(subject.face_box, analysis)
        if subject.face:
            fields |= schema.filled(self._expression_fields, self._expression.outputs(analysis, FACE, index))
        if analysis.job.boxes is None:
            return Person(_whole_pixels(subject.box, analysis), round(subject.score or 0, 4), **fields)
        given = analysis.job.boxes[index].clip(0, np.tile(analysis.size, 2)).tolist()
        return Person([int(side) if side == int(side) else side for side in given], **fields)


def _is_speck(fractions: np.ndarray, analysis: Analysis) -> bool:
    return bool((np.diff(boxes.in_pixels(fractions, analysis.size).reshape(2, 2), axis=0) < 0.99).any())


def _whole_pixels(fractions: np.ndarray, analysis: Analysis) -> list[float]:
    return list(map(round, boxes.in_pixels(fractions, analysis.size).tolist()))
