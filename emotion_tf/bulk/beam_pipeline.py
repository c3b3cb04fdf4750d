"""Scores files on an Apache Beam runner into sharded JSON lines, as `emotion-tf beam` does."""

import dataclasses
import glob
import os
from collections.abc import Callable, Iterator, Sequence

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.metrics import Metrics, MetricsFilter
from apache_beam.ml.inference.base import RunInference
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions, StandardOptions
from apache_beam.portability.api import beam_provision_api_pb2
from apache_beam.runners.portability.fn_api_runner.fn_runner import ExtendedProvisionInfo, FnApiRunner
from apache_beam.runners.portability.portable_runner import JobServiceHandle

from emotion_tf.bulk import beam_files
from emotion_tf.bulk.beam import EmotionModelHandler
from emotion_tf.errors import EmotionError
from emotion_tf.inference import formats
from emotion_tf.results import Prediction
from emotion_tf.system import parallel
from emotion_tf.system.progress import log

_SUFFIX = ".jsonl"
_NAMESPACE = "emotion_tf"
# Beam's DirectRunner would download Prism, and ignore the --direct_ options.
_BUILT_IN = ("", "direct", "fnapi")


@dataclasses.dataclass(frozen=True)
class BeamOrder:
    """The binary's flags of the same names say what each field does."""

    paths: tuple[str, ...]
    files: str | None
    output: str
    overwrite: bool
    shards: int
    model: str
    engine: str
    fast: bool
    threads: int | None
    people: bool
    labels: tuple[str, ...] | None
    rating_scale: tuple[float, ...] | None
    fps: float | None
    beam_flags: tuple[str, ...]


# Names travel in these two, or as bytes, since Beam's coder for text refuses a name that is not UTF-8.
@dataclasses.dataclass(frozen=True)
class _Input:
    find: Callable[[str, bool], Iterator[str]]
    name: str

    def files(self, videos: bool) -> Iterator[bytes]:
        return map(os.fsencode, self.find(self.name, videos))


@dataclasses.dataclass(frozen=True)
class _File:
    path: bytes

    def __fspath__(self) -> str:
        return os.fsdecode(self.path)


def score(order: BeamOrder) -> int:
    """Returns how many files failed, or 0 at once under Beam's --no_wait_until_finish."""
    try:
        return _score(order)
    except EmotionError:
        raise
    except Exception as error:  # A runner reports its workers' failures as text, and their tracebacks with it.
        cause = [line.strip() for line in str(error).strip().splitlines()[-3:]] or [repr(error)]
        raise EmotionError(f"Beam failed: {' '.join(cause)}") from error


def _score(order: BeamOrder) -> int:
    options = PipelineOptions(list(order.beam_flags))
    built_in = _built_in_runner(options)
    pipeline, videos, prefix = beam.Pipeline(built_in, options), bool(order.fps), _prefix(order.output)
    lists = _checked_inputs(order)
    shards = f"{glob.escape(prefix)}-?????*-of-?????*{_SUFFIX}"
    if (earlier := beam_files.matching(shards)) and not order.overwrite:
        raise EmotionError(f"{earlier[0]} already exists: --overwrite replaces it and the other shards")
    _handler(order, order.model, options).load_model()  # Refuses a bad model or bad words before a job starts.
    model = order.model if built_in else beam_files.reachable_model(order.model, prefix)
    if earlier:
        FileSystems.delete(earlier)

    inputs = [_Input(beam_files.named, name) for name in order.paths]
    inputs += [_Input(beam_files.listed, name) for name in lists]
    _ = (
        pipeline
        | "Inputs" >> beam.Create(inputs)
        | "Find files" >> beam.FlatMap(_Input.files, videos)
        | "Each file once" >> beam.Distinct()  # Its shuffle also spreads one pattern's files over the workers.
        | "As paths" >> beam.Map(_File)
        | "Predict" >> RunInference(_handler(order, model, options))
        | "As JSON" >> beam.FlatMap(_lines)
        | beam.io.WriteToText(prefix, _SUFFIX, append_trailing_newlines=False, num_shards=order.shards)
    )
    result = pipeline.run()
    if options.view_as(StandardOptions).no_wait_until_finish:
        return 0
    if (state := result.wait_until_finish()) != beam.runners.runner.PipelineState.DONE:
        raise EmotionError(f"the job ended as {state}")
    counters = result.metrics().query(MetricsFilter().with_namespace(_NAMESPACE))["counters"]
    scored, failed = (sum(x.result for x in counters if x.key.metric.name == name) for name in ("scored", "failed"))
    log.info("%d scored, %d failed, in %s-*%s", scored, failed, prefix, _SUFFIX)
    return failed


def _built_in_runner(options: PipelineOptions) -> FnApiRunner | None:
    """The runner that is part of Beam's Python package, unless another is asked for."""
    if (options.view_as(StandardOptions).runner or "").lower().removesuffix("runner") not in _BUILT_IN:
        return None
    given = options.get_all_options(retain_unknown_options=True)
    # Only other runners have options that Beam's parser does not know.
    if unknown := given.keys() - PipelineOptions([]).get_all_options().keys():
        raise EmotionError(f"--{min(unknown)} is neither a flag of this command nor an option of Beam")
    for_workers = beam_provision_api_pb2.ProvisionInfo(pipeline_options=JobServiceHandle.encode_pipeline_options(given))
    return FnApiRunner(provision_info=ExtendedProvisionInfo(for_workers))


def _prefix(output: str) -> str:
    is_folder = output.endswith("/") or os.path.isdir(output)
    prefix = FileSystems.join(output, "scores") if is_folder else output.removesuffix(_SUFFIX)
    return os.path.abspath(prefix) if beam_files.is_local(prefix) else prefix


def _checked_inputs(order: BeamOrder) -> Sequence[str]:
    """Returns the lists."""
    if not (order.paths or order.files):
        raise EmotionError("expected files, folders, patterns or --files, as in: emotion-tf beam photos/ --output=out/")
    for name in order.paths:
        if beam_files.names_nothing(name, bool(order.fps)):
            raise EmotionError(f"no pictures in {name}")
    lists = list(beam_files.named(order.files, False)) if order.files else []
    if order.files and not (lists and FileSystems.exists(lists[0])):
        raise EmotionError(f"the list {order.files} does not exist")
    return lists


def _handler(order: BeamOrder, model: str, options: PipelineOptions) -> EmotionModelHandler:
    direct, threads = options.view_as(DirectOptions), order.threads
    if not threads and direct.direct_running_mode == "multi_processing":
        threads = max(parallel.cores() // (direct.direct_num_workers or parallel.cores()), 1)
    question = {name: getattr(order, name) for name in ("labels", "people", "fps", "rating_scale", "engine", "fast")}
    return EmotionModelHandler(model, threads=threads, **question)


def _lines(predictions: list[Prediction]) -> Iterator[str]:
    Metrics.counter(_NAMESPACE, "failed" if any(each.error for each in predictions) else "scored").inc()
    return map(formats.JSON_LINES.lines, predictions)
