"""Answers plain uploads with the records that `predict` writes, and with drawings for the page."""

import base64
import functools
import io
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from PIL import Image

from emotion_tf.drawing.artist import Artist
from emotion_tf.inference import formats
from emotion_tf.inference.analysis import Analysis, Job
from emotion_tf.inference.predictor import Predictor
from emotion_tf.serving.rest import MAX_PICTURES, BadRequest

Upload = tuple[str | None, bytes]


class Uploads:
    def __init__(self, model: Predictor) -> None:
        self._model, self._plain = model, Artist(model, explain=False)
        self._explaining = threading.Lock()

    @functools.cached_property
    def _explainer(self) -> Artist:
        return Artist(self._model, explain=True)

    def records(self, files: Sequence[Upload], people: bool, draw: bool, explain: bool) -> list[dict[str, Any]]:
        found = []
        for analysis in self._analyses(files, people):
            found.append(record := analysis.prediction.to_dict())
            if draw:
                record["drawing"] = _data_url(self._plain.draw(analysis))
            if explain:
                with self._explaining:
                    maps = self._explainer.heat_maps(analysis)
                record["heat_maps"] = [{"caption": caption, "image": _data_url(image)} for caption, image in maps]
        return found

    def table(self, files: Sequence[Upload], people: bool) -> str:
        form = formats.as_csv(self._model.schema(people=people))
        return form.header + "".join(form.lines(analysis.prediction) for analysis in self._analyses(files, people))

    def _analyses(self, files: Sequence[Upload], people: bool) -> Iterator[Analysis]:
        if not 0 < len(files) <= MAX_PICTURES:
            raise BadRequest(f"expected from 1 to {MAX_PICTURES} files; got {len(files)}")
        for analysis in self._model.analyse((Job(content, name) for name, content in files), people=people):
            if analysis.prediction.error:
                raise BadRequest(": ".join(filter(None, (analysis.prediction.path, analysis.prediction.error))))
            yield analysis


def _data_url(image: Image.Image) -> str:
    image.save(file := io.BytesIO(), "JPEG", quality=88)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
