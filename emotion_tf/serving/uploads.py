"""Answers plain uploads with the records that `predict` writes, and with drawings for the page."""

import base64
import functools
import io
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from PIL import Image

from emotion_tf.drawing.artist import Artist
from emotion_tf.errors import PictureError
from emotion_tf.inference import formats
from emotion_tf.inference.analysis import Analysis, Job
from emotion_tf.inference.predictor import Predictor
from emotion_tf.media import images
from emotion_tf.serving.admission import Ticket
from emotion_tf.serving.limits import MAX_PICTURES, BadRequest, Limits

# A name and the contents. A request's whole body has no name.
Upload = tuple[str | None, bytes]


class Uploads:
    def __init__(self, model: Predictor, limits: Limits) -> None:
        self._model, self._limits, self._plain = model, limits, Artist(model, explain=False)
        self._explaining = threading.Lock()

    @functools.cached_property
    def _explainer(self) -> Artist:
        return Artist(self._model, explain=True)

    def records(
        self, files: Sequence[Upload], ticket: Ticket, people: bool, draw: bool, explain: bool
    ) -> list[dict[str, Any]]:
        found = []
        for analysis in self._analyses(files, ticket, people):
            found.append(record := analysis.prediction.to_dict())
            if draw and analysis.image:
                record["drawing"] = _data_url(self._plain.draw(analysis))
            if explain and analysis.image:
                with self._explaining:
                    maps = self._explainer.heat_maps(analysis)
                record["heat_maps"] = [{"caption": caption, "image": _data_url(image)} for caption, image in maps]
        return found

    def table(self, files: Sequence[Upload], ticket: Ticket, people: bool) -> str:
        form = formats.as_csv(self._model.schema(people=people))
        return form.header + "".join(
            form.lines(analysis.prediction) for analysis in self._analyses(files, ticket, people)
        )

    def _analyses(self, files: Sequence[Upload], ticket: Ticket, people: bool) -> Iterator[Analysis]:
        if not 0 < len(files) <= MAX_PICTURES:
            raise BadRequest(f"expected from 1 to {MAX_PICTURES} files; got {len(files)}")
        work = ticket.while_wanted(map(self._job, files))
        for analysis in ticket.while_wanted(self._model.analyse(work, people=people)):
            if analysis.prediction.error and analysis.job.path is None:
                raise BadRequest(analysis.prediction.error)
            yield analysis

    def _job(self, upload: Upload) -> Job:
        name, content = upload
        try:
            self._limits.check_size(*images.size_of(content))
        except PictureError as error:
            return Job(error, name)
        return Job(content, name)


def _data_url(image: Image.Image) -> str:
    image.save(file := io.BytesIO(), "JPEG", quality=88)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
