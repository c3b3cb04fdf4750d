"""One picture on its way through the networks."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from PIL import Image

from emotion_tf.engines.engine import Engine
from emotion_tf.errors import PictureError
from emotion_tf.framing import Framing
from emotion_tf.inference import repeats
from emotion_tf.inference.repeats import Glimpse
from emotion_tf.manifest import BODY, FACE
from emotion_tf.media import boxes, images
from emotion_tf.media.images import PictureInput
from emotion_tf.results import Prediction
from emotion_tf.vectors import Vectors


@dataclasses.dataclass(frozen=True, eq=False)
class Job:
    """A picture to score, a video's frame, or the reason why there is none.

    `boxes`, in pixels, stand in for detecting people, and `faces`, tight crops, for finding their faces.
    `origin` is whatever the caller wants to know it by.
    """

    source: PictureInput | images.Picture | PictureError
    path: str | None = None
    timestamp: float | None = None
    boxes: np.ndarray | None = None
    faces: Sequence[np.ndarray | None] | None = None
    origin: Any = None


class FaceCrops(Protocol):
    """A face as the paper's networks take it, and upright in colour."""

    @property
    def pixels(self) -> np.ndarray: ...

    @property
    def portrait(self) -> np.ndarray: ...


class GivenFace(NamedTuple):
    pixels: np.ndarray
    portrait: np.ndarray


@dataclasses.dataclass
class Subject:
    """A person. Boxes are in fractions of the picture."""

    box: np.ndarray
    score: float | None = None
    face_box: np.ndarray | None = None
    face: FaceCrops | None = None


class Look(NamedTuple):
    """One pass of a trunk: over the whole picture, or over a person's body or face."""

    trunk: str
    framing: Framing
    part: str | None = None
    person: int = 0


@dataclasses.dataclass
class Analysis:
    """`image` is None if the prediction is an error. `detail` is the sharper copy that people are cut from."""

    job: Job
    prediction: Prediction
    image: Image.Image | None = None
    detail: Image.Image | None = None
    subjects: list[Subject] = dataclasses.field(default_factory=list)
    features: dict[Look, Vectors] = dataclasses.field(default_factory=dict)

    @classmethod
    def open(cls, job: Job) -> "Analysis":
        source = job.source
        path = job.path or (os.fspath(source) if isinstance(source, str | os.PathLike) else None)
        analysis = cls(job, Prediction(path, timestamp=job.timestamp))
        try:
            if isinstance(source, PictureError):
                raise source
            picture = source if isinstance(source, images.Picture) else images.decode(source)
        except PictureError as error:
            return analysis.failed(error)
        analysis.image = picture.image
        analysis.prediction = dataclasses.replace(analysis.prediction, width=picture.width, height=picture.height)
        return analysis

    @property
    def size(self) -> tuple[int, int]:
        return self.prediction.width or 0, self.prediction.height or 0

    def failed(self, error: object) -> "Analysis":
        return Analysis(self.job, Prediction(self.prediction.path, timestamp=self.job.timestamp, error=str(error)))

    @property
    def video(self) -> tuple[Any, str | None] | None:
        """Equal for the frames of one video, and None for a picture."""
        return None if self.job.timestamp is None else (self.job.origin, self.job.path)

    def sharpened(self, worth_decoding: bool) -> Image.Image:
        """Sets `detail`, and returns it. A large picture is decoded again only if that is worth it."""
        source, self.detail = self.job.source, self.image
        assert self.detail
        if worth_decoding and self.detail.size != self.size and not isinstance(source, images.Picture | PictureError):
            self.detail = images.decode(source, images.DETAIL_SIDE).image
        return self.detail

    def pixels(self, look: Look) -> np.ndarray:
        return look.framing.pixels(self._shown(look))

    def glimpse(self, look: Look) -> Glimpse | None:
        """Of a frame whose people are read. A face changes too finely to be glimpsed, and costs little."""
        if self.video and self.detail and look.part != FACE:
            return Glimpse.of(self.video, (look.framing, look.part), self._shown(look))
        return None

    def _shown(self, look: Look) -> Image.Image:
        if look.part == FACE and (face := self.subjects[look.person].face):
            return Image.fromarray(face.portrait if look.framing.portrait else face.pixels).convert("RGB")
        if look.part == BODY and self.detail:
            return boxes.cut_out(self.detail, self.subjects[look.person].box)
        assert self.image
        return self.image


def with_features(
    engine: Engine, looks: Callable[[Analysis], Iterable[Look]], analyses: Iterable[Analysis]
) -> Iterator[Analysis]:
    """Gives each picture the features of its looks. The engine takes them singly, so one crowd fills every core."""

    def passes() -> Iterator[tuple[Analysis, Look | None, bool]]:
        for analysis in analyses:
            wanted = list(dict.fromkeys(looks(analysis))) if analysis.image else []
            yield from ((analysis, look, look is wanted[-1]) for look in wanted)
            if not wanted:
                yield analysis, None, True

    def inputs(item: tuple[Analysis, Look | None, bool]) -> Vectors | None:
        return {"pixels": item[0].pixels(item[1])} if item[1] else None

    def glimpse(item: tuple[Analysis, Look | None, bool]) -> Glimpse | None:
        return item[0].glimpse(item[1]) if item[1] else None

    for (analysis, look, last), outputs in repeats.mapped(engine, inputs, glimpse, passes()):
        if look and outputs:
            analysis.features[look] = outputs
        if last:
            yield analysis
