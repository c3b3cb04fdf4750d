"""A model handler for Apache Beam's RunInference."""

import dataclasses
import itertools
import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

from apache_beam.ml.inference.base import ModelHandler

from emotion_tf.bulk import beam_files
from emotion_tf.errors import PictureError
from emotion_tf.inference import jobs, predictor
from emotion_tf.inference.analysis import Job
from emotion_tf.inference.predictor import Predictor
from emotion_tf.results import Prediction
from emotion_tf.system import parallel

Source: TypeAlias = str | os.PathLike[str] | bytes

# Enough to keep a worker's cores busy, and few enough for its disk. A video's frames do that alone.
_PICTURES_A_BATCH = 64
_DOWNLOADS = 8


class EmotionModelHandler(ModelHandler[Source, list[Prediction], Predictor]):
    """From a path on any of Beam's file systems, or a picture's bytes, to its predictions: one, or one a frame.

    A file that cannot be read gives a prediction with `error` set. `model` is a shipped model's name, or a run's
    folder that the workers can read. `threads` limits each worker process. The rest are as in `Predictor.predict`.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = predictor.DEFAULT_MODEL,
        *,
        labels: Sequence[str] | None = None,
        people: bool = False,
        fps: float | None = None,
        rating_scale: Sequence[float] | None = None,
        engine: str = "auto",
        fast: bool = False,
        threads: int | None = None,
    ) -> None:
        jobs.check_fps(fps)
        # Left to itself, Beam starts with batches of one, which would use one core.
        size = 1 if fps else _PICTURES_A_BATCH
        super().__init__(min_batch_size=size, max_batch_size=size)
        self._fast = fast
        self._model, self._engine, self._threads, self._fps = os.fspath(model), engine, threads, fps
        self._question: dict[str, Any] = {"labels": labels, "people": people, "rating_scale": rating_scale}

    def load_model(self) -> Predictor:
        parallel.limit(self._threads)
        model = predictor.load(beam_files.local_model(self._model), self._engine, self._fast)
        model.schema(**self._question)  # Refuses what the model cannot answer.
        return model

    def run_inference(
        self, batch: Sequence[Source], model: Predictor, inference_args: dict[str, Any] | None = None
    ) -> list[list[Prediction]]:
        found: list[list[Prediction]] = [[] for _ in batch]
        given = [source if isinstance(source, bytes) else os.fspath(source) for source in batch]
        with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(_DOWNLOADS) as pool:
            sources = pool.map(lambda x: beam_files.local_copy(x, scratch) if isinstance(x, str) else x, given)
            work = itertools.chain.from_iterable(map(self._jobs, sources, itertools.count()))
            for analysis in model.analyse(work, **self._question):
                source = given[analysis.job.origin]
                path = source if isinstance(source, str) else None
                found[analysis.job.origin].append(dataclasses.replace(analysis.prediction, path=path))
        return found

    def _jobs(self, source: str | bytes | PictureError, origin: int) -> Iterator[Job]:
        own = [Job(source)] if isinstance(source, PictureError) else jobs.of([source], fps=self._fps)
        return (dataclasses.replace(job, origin=origin) for job in own)
