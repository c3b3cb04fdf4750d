"""Answers plain uploads, of pictures or short videos, with the records that `predict` writes."""

import base64
import functools
import io
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from PIL import Image

from emotion_tf.drawing.artist import Artist
from emotion_tf.errors import PictureError
from emotion_tf.inference import formats
from emotion_tf.inference.analysis import Analysis, Job
from emotion_tf.inference.predictor import Predictor
from emotion_tf.inference.schema import Schema
from emotion_tf.manifest import BODY, PICTURE
from emotion_tf.media import files, images, video
from emotion_tf.models import saved
from emotion_tf.results import Prediction
from emotion_tf.serving.admission import Ticket
from emotion_tf.serving.limits import MAX_PICTURES, BadRequest, Limits
from emotion_tf.serving.query import Query

# A name, and the contents or the reason why there are none. A request's whole body has no name.
Upload: TypeAlias = tuple[str | None, bytes | PictureError]


class Uploads:
    def __init__(self, model: Predictor, limits: Limits) -> None:
        self.model, self.limits, self._plain = model, limits, Artist(model, explain=False)
        self.takes_words = saved.text_tower(model.model, PICTURE if model.picture else BODY) is not None
        self._explaining = threading.Lock()
        # Each holds a trunk in float, so only the last one is kept.
        self._explainer = functools.lru_cache(1)(functools.partial(Artist, model, True))

    def records(self, uploads: Sequence[Upload], query: Query, ticket: Ticket) -> list[dict[str, Any]]:
        found = []
        for analysis in self.analyses(uploads, query, ticket):
            found.append(record := analysis.prediction.to_dict())
            if query.draw and analysis.image:
                record["drawing"] = _data_url(self._plain.draw(analysis))
            if query.explain and analysis.image:
                with self._explaining:
                    maps = self._explainer(query.labels).heat_maps(analysis)
                record["heat_maps"] = [{"caption": caption, "image": _data_url(image)} for caption, image in maps]
        return found

    def table(self, uploads: Sequence[Upload], query: Query, ticket: Ticket) -> str:
        found = [analysis.prediction for analysis in self.analyses(uploads, query, ticket)]
        timed = bool(query.fps) or any(prediction.timestamp is not None for prediction in found)
        return "".join(csv_of(found, self.schema(query, timed)))

    def schema(self, query: Query, timed: bool) -> Schema:
        return self.model.schema(query.labels, query.people, timed, query.rating_scale)

    def analyses(self, uploads: Sequence[Upload], query: Query, ticket: Ticket) -> Iterator[Analysis]:
        """A bad file gets an error record, unless it is all that was sent and has no name to list it by."""
        if not 0 < len(uploads) <= MAX_PICTURES:
            raise BadRequest(f"expected from 1 to {MAX_PICTURES} files; got {len(uploads)}")
        if query.labels and not self.takes_words:
            raise BadRequest("this model cannot score words: that needs a frozen backbone with a text tower")
        work = ticket.while_wanted(self._jobs(uploads, query.fps or 1))
        found = self.model.analyse(work, query.labels, query.people, rating_scale=query.rating_scale)
        for number, analysis in enumerate(ticket.while_wanted(found)):
            if analysis.prediction.error and analysis.job.path is None and not number:
                raise BadRequest(analysis.prediction.error)
            yield analysis

    def _jobs(self, uploads: Sequence[Upload], fps: float) -> Iterator[Job]:
        frames = 0
        for origin, (name, content) in enumerate(uploads):
            try:
                if isinstance(content, PictureError):
                    raise content
                if not self._is_video(name, content):
                    yield Job(content, name, origin=origin)
                    continue
                for timestamp, picture in video.frames(io.BytesIO(content), fps):
                    self.limits.check_frames(frames := frames + 1, timestamp)
                    self.limits.check_size(picture.width, picture.height)  # A stream may outgrow its header.
                    yield Job(picture, name, timestamp, origin=origin)
            except PictureError as error:
                yield Job(error, name, origin=origin)

    def _is_video(self, name: str | None, content: bytes) -> bool:
        """Told by the header, since a body has no name. Raises `PictureError` for neither, or past the limit."""
        try:
            size, is_video = images.size_of(content), False
        except PictureError as as_picture:
            if as_picture.reason != "not a picture":
                raise
            try:
                size, is_video = video.size_of(io.BytesIO(content)), True
            except PictureError:
                if name and name.lower().endswith(files.VIDEO_SUFFIXES):
                    raise
                raise as_picture from None
        self.limits.check_size(*size)
        return is_video


def csv_of(predictions: Iterable[Prediction], schema: Schema) -> tuple[str, str]:
    """The header, and the rows."""
    form = formats.as_csv(schema)
    return form.header, "".join(map(form.lines, predictions))


def _data_url(image: Image.Image) -> str:
    image.save(file := io.BytesIO(), "JPEG", quality=88)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
