"""Pictures in, predictions out."""

import collections
import dataclasses
import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import cast, overload

import numpy as np
from PIL import Image

from emotion_tf import files, framework, images
from emotion_tf.engines import selection, words
from emotion_tf.engines.head import Head
from emotion_tf.errors import EmotionError, PictureError
from emotion_tf.images import Source
from emotion_tf.inference import reading
from emotion_tf.labels import Kind, Target, distinct_classes, tidy
from emotion_tf.manifest import ModelFolder
from emotion_tf.models import saved
from emotion_tf.results import Prediction
from emotion_tf.store import Vectors

DEFAULT_MODEL = "picture"


class Predictor:
    """A loaded model. Threads may share it."""

    def __init__(self, model: ModelFolder, engine: str = "auto") -> None:
        framework.configure()
        self.model, self.manifest = model, model.manifest
        self._head = Head(model)
        self._engine = selection.engine_for(saved.trunk(model), engine)

    @overload
    def predict(self, pictures: Source, labels: Sequence[str] | None = None) -> Prediction: ...  # type: ignore[overload-overlap]

    @overload
    def predict(self, pictures: Iterable[Source], labels: Sequence[str] | None = None) -> list[Prediction]: ...

    def predict(
        self, pictures: Source | Iterable[Source], labels: Sequence[str] | None = None
    ) -> Prediction | list[Prediction]:
        """One prediction for one picture, or a list for a folder or any iterable of pictures.

        One unreadable picture raises `PictureError`; in a list, its prediction has `error` set.
        `labels` are any words, scored against each other in place of the model's own classes.
        """
        predictions = list(self.stream(pictures, labels))
        if not _is_one(pictures) or _is_folder(pictures):
            return predictions
        (prediction,) = predictions
        if prediction.error:
            raise PictureError(": ".join(filter(None, (prediction.path, prediction.error))))
        return prediction

    def stream(self, pictures: Source | Iterable[Source], labels: Sequence[str] | None = None) -> Iterator[Prediction]:
        """Like `predict`, but yields predictions in order as they come, in flat memory."""
        free = None if labels is None else self.free_target(labels)

        def finish(prediction: Prediction, features: Vectors | None) -> Prediction:
            if features is None:
                return prediction
            fields = reading.fields(self.manifest, self._head(features))
            if free:
                target, directions = free
                scores = target.activate(directions @ words.unit(features["pooled"]))
                fields |= {"emotions": None, **reading.main_class(target, scores)}
            return dataclasses.replace(prediction, **fields)

        many = pictures if isinstance(pictures, Iterable) and not _is_one(pictures) else [pictures]
        sources = expand(cast(Iterable[Source], many), collections.Counter())
        return (finish(*outcome) for outcome in self._engine.map(self._prepare, sources))

    def _prepare(self, source: Source) -> tuple[Prediction, Vectors | None]:
        path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        try:
            picture = images.decode(source)
        except PictureError as error:
            return Prediction(path, error=str(error)), None
        return Prediction(path, picture.width, picture.height), {"pixels": self.manifest.framing.pixels(picture.image)}

    def free_target(self, labels: Sequence[str]) -> tuple[Target, np.ndarray]:
        """Words as a target, and the directions that turn a unit embedding into their logits."""
        names = () if isinstance(labels, str) else tuple(filter(None, map(tidy, labels)))
        if len(names) < 2 or len(distinct_classes(names)) < len(names):
            raise EmotionError(f"expected a list of two or more different labels; got {labels!r}")
        if not (tower := saved.text_tower(self.model)):
            raise EmotionError("scoring words needs a model on a frozen backbone with a text tower, such as `picture`")
        return Target("labels", Kind.CLASS, names), tower.logit_scale * words.embed_names(tower, names)


def expand(sources: Iterable[Source], skipped: collections.Counter[str]) -> Iterator[Source]:
    """Replaces each folder by the pictures in it, and counts its other files in `skipped`."""
    for source in sources:
        if not _is_one(source):
            raise EmotionError(f"expected a path, bytes, a Pillow image or an RGB array; got {type(source).__name__}")
        if isinstance(source, str | os.PathLike) and _is_folder(source):
            yield from files.pictures_in(os.fspath(source), skipped)
        else:
            yield source


def _is_folder(value: object) -> bool:
    return isinstance(value, str | os.PathLike) and os.path.isdir(value)


def _is_one(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim != 4  # Four axes are a batch.
    return isinstance(value, str | os.PathLike | bytes | Image.Image)


def load(model: str | os.PathLike[str] = DEFAULT_MODEL, engine: str = "auto") -> Predictor:
    """Loads a shipped model by name, or a run by its folder."""
    return Predictor(ModelFolder.open(model), engine)


_default = functools.cache(load)


@overload
def predict(pictures: Source, labels: Sequence[str] | None = None) -> Prediction: ...  # type: ignore[overload-overlap]


@overload
def predict(pictures: Iterable[Source], labels: Sequence[str] | None = None) -> list[Prediction]: ...


def predict(pictures: Source | Iterable[Source], labels: Sequence[str] | None = None) -> Prediction | list[Prediction]:
    """`Predictor.predict` with the shipped `picture` model, which is loaded once."""
    return _default().predict(pictures, labels)
