"""A model's part in a scene: the passes that it needs, and the fields that it makes of them."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image

from emotion_tf.backbones.spec import Network
from emotion_tf.detection import people
from emotion_tf.engines.engine import Engine
from emotion_tf.engines.head import Head
from emotion_tf.errors import PictureError
from emotion_tf.inference import schema
from emotion_tf.inference.analysis import Look, Scene, Subject
from emotion_tf.manifest import CONTEXT, FACE, HAS_FACE, PICTURE, ModelFolder
from emotion_tf.media import boxes, images
from emotion_tf.models import saved
from emotion_tf.results import Person
from emotion_tf.system import parallel
from emotion_tf.vectors import Vectors

NO_FACE_DETECTOR = "no face detector: people are read from body and context alone"


class PictureReader:
    """A4Net, on the whole picture or on one part of a person."""

    def __init__(self, model: ModelFolder) -> None:
        self.model, self._head = model, Head(model)
        self.trunks = {PICTURE: saved.trunk(model)}

    def look(self, part: str | None = None, person: int = 0) -> Look:
        return Look(self.trunks[PICTURE].identity, self.model.manifest.picture.framing, part, person)

    def looks(self, _: Scene) -> list[Look]:
        return [self.look()]

    def fields(self, scene: Scene, part: str | None = None, person: int = 0) -> dict[str, Any]:
        return schema.fields(self.model.manifest, self._head(scene.features[self.look(part, person)]))


class PeopleReader:
    """MBN, with the detectors before it. Each expression comes from the shipped `face` model."""

    def __init__(self, model: ModelFolder, engine_for: Callable[[Network], Engine]) -> None:
        model.manifest.check_reportable()
        self.model, self._head, self._engine_for = model, Head(model), engine_for
        self._expression = PictureReader(ModelFolder.open("face"))
        self.trunks = {view: saved.trunk(model, view) for view in model.manifest.trunks} | self._expression.trunks

    @functools.cached_property
    def _find_faces(self) -> Callable[[Image.Image, np.ndarray], Sequence[Any]] | None:
        from emotion_tf.detection import faces

        return faces.finder()

    @property
    def finds_faces(self) -> bool:
        return self._find_faces is not None

    def locate(self, scenes: Iterable[Scene], detect: bool, find_faces: bool) -> Iterator[Scene]:
        """Gives each scene its subjects."""
        find = self._find_faces if find_faces else None
        if detect:
            scenes = self._detect(self._engine_for(people.network()), scenes)
        return parallel.ordered_map(functools.partial(self._cut_out, find), scenes, parallel.cores())

    def _detect(self, engine: Engine, scenes: Iterable[Scene]) -> Iterator[Scene]:
        def prepare(scene: Scene) -> tuple[Scene, Vectors | None]:
            return scene, people.inputs(scene.image) if scene.image and scene.job.boxes is None else None

        for scene, outputs in engine.map(prepare, scenes):
            if outputs:
                scene.subjects = [Subject(box, float(score)) for box, score in zip(*people.read(outputs), strict=True)]
            yield scene

    def _cut_out(self, find: Callable[[Image.Image, np.ndarray], Sequence[Any]] | None, scene: Scene) -> Scene:
        job, scene.detail = scene.job, scene.image
        if not scene.image or not scene.detail:
            return scene
        if job.boxes is not None:
            scene.subjects = list(map(Subject, boxes.as_fractions(job.boxes, scene.size)))
            if outside := [box for box, x in zip(job.boxes, scene.subjects, strict=True) if not boxes.area(x.box)]:
                return scene.failed(f"the box {outside[0].tolist()} covers nothing of a picture of {scene.size} pixels")
        if (
            scene.subjects
            and scene.image.size != scene.size
            and not isinstance(job.source, images.Picture | PictureError)
        ):
            try:
                scene.detail = images.decode(job.source, images.DETAIL_SIDE).image
            except PictureError as error:
                return scene.failed(error)
        if job.faces is not None:
            for subject, pixels in zip(scene.subjects, job.faces, strict=True):
                subject.face = pixels
        elif find and scene.subjects:
            found = find(scene.detail, np.array([subject.box for subject in scene.subjects]))
            for subject, face in zip(scene.subjects, found, strict=True):
                subject.face_box, subject.face = (face.box, face.pixels) if face else (None, None)
        return scene

    def views(self, scene: Scene, person: int) -> dict[str, Look]:
        """The passes behind one person's answer. An unseen face has none."""
        return {
            view: Look(self.trunks[view].identity, spec.framing, *(() if view == CONTEXT else (view, person)))
            for view, spec in self.model.manifest.trunks.items()
            if view != FACE or scene.subjects[person].face is not None
        }

    def looks(self, scene: Scene) -> Iterator[Look]:
        for person, subject in enumerate(scene.subjects):
            yield from self.views(scene, person).values()
            if subject.face_box is not None:
                yield self._expression.look(FACE, person)

    def head_inputs(self, scene: Scene, person: int) -> Vectors:
        found = {view: scene.features[look]["pooled"] for view, look in self.views(scene, person).items()}
        blanks = {name: np.zeros(width, "f4") for name, width in self._head.widths.items()}
        return blanks | found | {HAS_FACE: np.array([FACE in found], "f4")}

    def fields(self, scene: Scene) -> dict[str, Any]:
        blind = scene.job.faces is None and not self.finds_faces
        found = [self._person(scene, index) for index in range(len(scene.subjects))]
        return {"people": found, "note": NO_FACE_DETECTOR if blind else None}

    def _person(self, scene: Scene, index: int) -> Person:
        subject = scene.subjects[index]
        fields = schema.fields(self.model.manifest, self._head(self.head_inputs(scene, index)))
        if subject.face_box is not None:
            fields["face_box"] = _whole_pixels(subject.face_box, scene)
            fields["expression"] = self._expression.fields(scene, FACE, index)["emotion"]
        if scene.job.boxes is None:
            return Person(_whole_pixels(subject.box, scene), round(subject.score or 0, 4), **fields)
        given = scene.job.boxes[index].clip(0, np.tile(scene.size, 2)).tolist()
        return Person([int(side) if side == int(side) else side for side in given], **fields)


def _whole_pixels(fractions: np.ndarray, scene: Scene) -> list[float]:
    return list(map(round, boxes.in_pixels(fractions, scene.size).tolist()))
