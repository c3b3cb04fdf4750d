"""Gives each picture its people and their faces: detected, or from the boxes and crops that came with it."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from emotion_tf.backbones.spec import Network
from emotion_tf.detection import bodies
from emotion_tf.engines.engine import Engine
from emotion_tf.errors import PictureError
from emotion_tf.inference import repeats
from emotion_tf.inference.analysis import Analysis, GivenFace, Subject
from emotion_tf.media import boxes
from emotion_tf.system import parallel
from emotion_tf.vectors import Vectors

if TYPE_CHECKING:
    from emotion_tf.detection.faces import Detector


class PeopleFinder:
    def __init__(self, engine_for: Callable[[Network], Engine]) -> None:
        self._engine_for = engine_for

    @functools.cached_property
    def face_detector(self) -> "Detector | None":
        from emotion_tf.detection import faces

        return faces.detector()

    def __call__(self, analyses: Iterable[Analysis], detect: bool, find_faces: bool) -> Iterator[Analysis]:
        sighted: Iterable[tuple[Analysis, Vectors | None]] = ((analysis, None) for analysis in analyses)
        if detect:
            sighted = repeats.mapped(self._engine_for(bodies.network()), _detector_inputs, _glimpse, analyses)
        locate = functools.partial(_located, self.face_detector if find_faces else None)
        return parallel.ordered_map(locate, sighted, parallel.cores())


def _detector_inputs(analysis: Analysis) -> Vectors | None:
    return bodies.inputs(analysis.image) if analysis.image and analysis.job.boxes is None else None


def _glimpse(analysis: Analysis) -> repeats.Glimpse | None:
    return repeats.Glimpse.of(analysis.video, None, analysis.image) if analysis.video and analysis.image else None


def _located(detector: "Detector | None", sighted: tuple[Analysis, Vectors | None]) -> Analysis:
    analysis, outputs = sighted
    if not analysis.image:
        return analysis
    try:
        if analysis.job.boxes is not None:
            analysis.subjects = _given(analysis, analysis.job.boxes, detector)
        elif outputs:
            analysis.subjects = _detected(analysis, outputs, detector)
    except PictureError as error:
        return analysis.failed(error)
    return analysis


def _detected(analysis: Analysis, outputs: Vectors, detector: "Detector | None") -> list[Subject]:
    from emotion_tf.detection import everybody

    found, scores = bodies.read(outputs)
    people = everybody.find(detector, analysis.sharpened(len(found) > 0), found, scores)
    return [Subject(each.box, each.score, each.face.box if each.face else None, each.face) for each in people]


def _given(analysis: Analysis, given: np.ndarray, detector: "Detector | None") -> list[Subject]:
    fractions = boxes.as_fractions(given, analysis.size)
    corners = boxes.in_pixels(fractions, analysis.size)
    if len(specks := given[(corners[:, 2:] - corners[:, :2] < 0.99).any(axis=1)]):
        raise PictureError(f"the box {specks[0].tolist()} covers nothing of a picture of {analysis.size} pixels")
    detail = analysis.sharpened(len(given) > 0)
    if (crops := analysis.job.faces) is not None:
        return [
            Subject(box, face=None if x is None else GivenFace(x, x)) for box, x in zip(fractions, crops, strict=True)
        ]
    if not (detector and len(given)):
        return list(map(Subject, fractions))
    from emotion_tf.detection import faces

    found = faces.find(detector, detail, fractions)
    return [Subject(box, None, face.box if face else None, face) for box, face in zip(fractions, found, strict=True)]
