"""Pictures in, predictions out."""

import collections
import dataclasses
import functools
import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypedDict, Unpack, cast, overload

import numpy as np
from PIL import Image

from emotion_tf.backbones.spec import Network
from emotion_tf.engines import selection
from emotion_tf.engines.engine import Engine
from emotion_tf.errors import EmotionError, PictureError
from emotion_tf.inference import following, jobs
from emotion_tf.inference.analysis import Analysis, Job, Look, with_features
from emotion_tf.inference.people_reader import PeopleReader
from emotion_tf.inference.picture_reader import PictureReader
from emotion_tf.inference.question import Question
from emotion_tf.inference.schema import Schema
from emotion_tf.manifest import CONTEXT, PICTURE
from emotion_tf.media.images import PictureInput
from emotion_tf.models import saved
from emotion_tf.models.fast import on_fast_trunk, open_model
from emotion_tf.models.stored import ModelFolder
from emotion_tf.results import Prediction
from emotion_tf.system import framework, parallel

DEFAULT_MODEL = "picture"


class Options(TypedDict, total=False):
    """`people` adds each person. `boxes` skips detecting them: one picture's boxes, or many's by path.

    `fps` is the frames to score in each second of a video, and lets folders' videos in. `rating_scale` is the
    lowest and highest rating to answer in, in place of 1 and 10.
    """

    people: bool
    boxes: jobs.Boxes | Mapping[str, jobs.Boxes] | None
    fps: float | None
    rating_scale: Sequence[float] | None


class Predictor:
    """A loaded model. Threads may share it."""

    def __init__(self, model: ModelFolder, engine: str = "auto", fast: bool = False) -> None:
        framework.configure()
        model = on_fast_trunk(model) if fast else model
        self.model, self.manifest, self._choice, self._fast = model, model.manifest, engine, fast
        self._engines: dict[str, Engine] = {}
        self._lock = threading.Lock()
        self.picture = None if self.manifest.head.is_mbn else PictureReader(model)
        for trunk in (self.picture or self.people).trunks.values():
            self._engine_for(trunk)

    @functools.cached_property
    def people(self) -> PeopleReader:
        """This model if it reads people, else the shipped one."""
        model = self.model if self.manifest.head.is_mbn else open_model("people", self._fast)
        return PeopleReader(model, self._engine_for)

    def _engine_for(self, network: Network) -> Engine:
        with self._lock:
            if network.identity not in self._engines:
                self._engines[network.identity] = selection.engine_for(network, self._choice)
            return self._engines[network.identity]

    @overload
    def predict(  # type: ignore[overload-overlap]
        self, pictures: PictureInput, labels: Sequence[str] | None = None, **options: Unpack[Options]
    ) -> Prediction: ...

    @overload
    def predict(
        self, pictures: Iterable[PictureInput], labels: Sequence[str] | None = None, **options: Unpack[Options]
    ) -> list[Prediction]: ...

    def predict(
        self,
        pictures: PictureInput | Iterable[PictureInput],
        labels: Sequence[str] | None = None,
        **options: Unpack[Options],
    ) -> Prediction | list[Prediction]:
        """One prediction for one picture, or a list for a folder, a video or any iterable of pictures.

        One unreadable picture raises `PictureError`; in a list, its prediction has `error` set.
        `labels` are any words, scored against each other in place of the model's own classes.
        """
        predictions = list(self.stream(pictures, labels, **options))
        if not _is_alone(pictures):
            return predictions
        (prediction,) = predictions
        _raise_if_failed(prediction)
        if isinstance(pictures, bytes | np.ndarray | Image.Image):
            prediction.remember(pictures)
        return prediction

    def stream(
        self,
        pictures: PictureInput | Iterable[PictureInput],
        labels: Sequence[str] | None = None,
        **options: Unpack[Options],
    ) -> Iterator[Prediction]:
        """Like `predict`, but yields predictions in order as they come, in flat memory."""
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        boxes, fps = options.get("boxes"), options.get("fps")
        jobs.check_fps(fps)
        sources = _expanded(pictures, videos=bool(fps))
        if boxes is None or isinstance(boxes, Mapping):
            work: Iterable[Job] = jobs.of(sources, None if boxes is None else jobs.by_absolute_path(boxes), fps)
        elif _is_alone(pictures):
            work = [Job(next(sources), boxes=jobs.checked_boxes(boxes))]
        else:
            raise EmotionError("for several pictures, give boxes as a dictionary by path")
        people, scale = options.get("people", False) or boxes is not None, options.get("rating_scale")
        found = self.analyse(work, labels, people, detect=boxes is None, rating_scale=scale)
        return (analysis.prediction for analysis in found)

    def embed(self, pictures: PictureInput | Iterable[PictureInput]) -> np.ndarray:
        """The trunk's embeddings, a row for each picture in `predict`'s order. In a list, an unreadable one is NaN."""
        view = PICTURE if self.picture else CONTEXT
        if view not in self.manifest.trunks:
            raise EmotionError("this model has no branch that sees the whole picture")
        trunk = saved.trunk(self.model, view)
        look, blank = (
            Look(trunk.identity, self.manifest.trunks[view].framing),
            [np.nan] * self.manifest.head.widths["pooled" if self.picture else view],
        )
        opened = parallel.ordered_map(Analysis.open, jobs.of(_expanded(pictures)), parallel.cores())
        rows = []
        for analysis in with_features(self._engine_for(trunk), lambda _: [look], opened):
            if _is_alone(pictures):
                _raise_if_failed(analysis.prediction)
            rows.append(analysis.features[look]["pooled"] if analysis.image else blank)
        return np.array(rows, np.float32).reshape(-1, len(blank))

    def analyse(
        self,
        work: Iterable[Job],
        labels: Sequence[str] | None = None,
        people: bool = False,
        detect: bool = True,
        find_faces: bool = True,
        rating_scale: Sequence[float] | None = None,
    ) -> Iterator[Analysis]:
        """Finished analyses, in order. `detect` and `find_faces` may be off where every job brings its own."""
        question, readers = Question.of(labels, rating_scale), self._readers(people)
        answerers = [reader.answerer(question) for reader in readers]
        scale = question.scale_of([reader.model.manifest for reader in readers])
        found = parallel.ordered_map(Analysis.open, work, parallel.cores())
        if people or not self.picture:
            found = self.people.locate(found, detect, find_faces)

        def looks(trunk: str, analysis: Analysis) -> Iterator[Look]:
            return (look for reader in readers for look in reader.looks(analysis) if look.trunk == trunk)

        # Models on one trunk share its passes, so the context is computed once for all.
        for trunk in {trunk.identity: trunk for reader in readers for trunk in reader.trunks.values()}.values():
            found = with_features(self._engine_for(trunk), functools.partial(looks, trunk.identity), found)

        def finish(analysis: Analysis) -> Analysis:
            if analysis.image:
                fields = {name: value for answer in answerers for name, value in answer(analysis).items()}
                analysis.prediction = dataclasses.replace(
                    analysis.prediction, rating_scale=list(scale) if scale else None, **fields
                )
            return analysis

        finished = map(finish, found)
        return following.with_tracks(self.people, finished) if people or not self.picture else finished

    def schema(
        self,
        labels: Sequence[str] | None = None,
        people: bool = False,
        timed: bool = False,
        rating_scale: Sequence[float] | None = None,
    ) -> Schema:
        """The fields that such a request fills. It refuses one that `analyse` would."""
        question = Question.of(labels, rating_scale)
        for reader in self._readers(people):
            reader.answerer(question)
        person = self.people.fields(question) if people or not self.picture else None
        return Schema(question.fields(self.manifest) if self.picture else (), person, timed)

    def _readers(self, people: bool) -> list[PictureReader | PeopleReader]:
        if not self.picture:
            return [self.people]
        return [self.picture, self.people] if people else [self.picture]


def _is_alone(pictures: object) -> bool:
    return jobs.is_one(pictures) and not jobs.is_many_pictures(pictures)


def _expanded(pictures: PictureInput | Iterable[PictureInput], videos: bool = False) -> Iterator[PictureInput]:
    many = pictures if isinstance(pictures, Iterable) and not jobs.is_one(pictures) else [pictures]
    return jobs.expand(cast(Iterable[PictureInput], many), collections.Counter(), videos)


def _raise_if_failed(prediction: Prediction) -> None:
    if prediction.error:
        raise PictureError(": ".join(filter(None, (prediction.path, prediction.error))))


def load(model: str | os.PathLike[str] = DEFAULT_MODEL, engine: str = "auto", fast: bool = False) -> Predictor:
    """Loads a shipped model by name, or a run by its folder. `fast` takes the distilled trunk."""
    return Predictor(ModelFolder.open(model), engine, fast)


_default = functools.cache(load)


@overload
def predict(  # type: ignore[overload-overlap]
    pictures: PictureInput, labels: Sequence[str] | None = None, **options: Unpack[Options]
) -> Prediction: ...


@overload
def predict(
    pictures: Iterable[PictureInput], labels: Sequence[str] | None = None, **options: Unpack[Options]
) -> list[Prediction]: ...


def predict(
    pictures: PictureInput | Iterable[PictureInput], labels: Sequence[str] | None = None, **options: Unpack[Options]
) -> Prediction | list[Prediction]:
    """`Predictor.predict` with the shipped `picture` model, which is loaded once."""
    return _default().predict(pictures, labels, **options)
