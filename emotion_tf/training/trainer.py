"""From records to a run's folder."""

import contextlib
import dataclasses
import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import safetensors.numpy
import tensorflow as tf

from emotion_tf.backbones import registry, weight_files, weights
from emotion_tf.data.records import Records
from emotion_tf.engines import lowering
from emotion_tf.engines.int8 import Int8Engine
from emotion_tf.errors import EmotionError
from emotion_tf.evaluation import metrics
from emotion_tf.media import images
from emotion_tf.models import a4net, stored
from emotion_tf.models.stored import ModelFolder
from emotion_tf.system.progress import log
from emotion_tf.training import fine_tuning, fitting, frozen, loop, people, plan, probe, samples, workspace
from emotion_tf.training.checkpoints import Checkpoints
from emotion_tf.training.cluster import Cluster
from emotion_tf.training.recipe import Recipe
from emotion_tf.training.summaries import Summaries
from emotion_tf.training.validation import Validation
from emotion_tf.vectors import Vectors

# A head on cached features may train for hundreds of short epochs.
_MAX_VALIDATIONS = 10


def train(sets: Sequence[Records], place: workspace.Workspace, recipe: Recipe, cluster: Cluster) -> None:
    """Trains, or resumes what an earlier call left unfinished. Only the chief writes."""
    planned = plan.make(sets, recipe, cluster)
    with place.claimed() if cluster.is_chief else contextlib.nullcontext(), _explained(cluster):
        identity = _identity(sets, recipe, planned)
        checkpoints = Checkpoints(place.checkpoint, identity, place.checkpoint_seconds, place.overwrite)
        if checkpoints.found:
            log.info("Resuming from step %d.", checkpoints.found.step)
        if cluster.is_chief:
            place.begin(resumed=bool(checkpoints.found))
        keras.utils.set_random_seed(recipe.seed)
        labels, count = planned.labels(), planned.training_count
        way = probe if planned.base else people if planned.manifest.head.is_mbn else None
        way = way or (fine_tuning if recipe.trains_trunk else frozen)
        task = way.set_up(planned, fitting.cut(labels, slice(count)), recipe)
        if recipe.dropout is not None:
            fitting.set_dropout(task.problem.network, recipe.dropout)
        validation = Validation(task, planned.manifest, fitting.cut(labels, slice(count, None)))
        fusion = {name: a4net.fusion_weight(task.head, name) for name in planned.manifest.head.branches}
        logs = place.logs if cluster.is_chief else None
        with contextlib.closing(Summaries(logs, task.problem, fusion, place.profile)) as summaries:
            summaries.settings(_settings(recipe, task.problem.schedule), trial=str(place.run.absolute()))
            losses = _fit(task, planned, validation, checkpoints, summaries)
            thresholds, figures = validation.calibrate(recipe.class_mix, summaries)
            if cluster.is_chief:
                record = _record(sets, recipe, planned, task, losses) | {
                    "fusion_weights": {name: float(weight.numpy()) for name, weight in fusion.items()},
                    "calibration_pictures": figures,
                }
                model = _write(place.run, planned, task, thresholds, record)
                for name, picture in samples.draw(model, planned, place.samples, recipe.engine):
                    summaries.picture(name, picture)


def _fit(
    task: fitting.Task, planned: plan.Plan, validation: Validation, checkpoints: Checkpoints, summaries: Summaries
) -> list[dict[str, float]]:
    schedule, outputs = task.problem.schedule, task.problem.objective.outputs
    from_pixels = any(origin.trained for origin in planned.origins.values())

    def after_epoch(epoch: int, losses: dict[str, float]) -> None:
        if from_pixels or (schedule.epochs - epoch) % math.ceil(schedule.epochs / _MAX_VALIDATIONS) == 0:
            figures = validation.measure()
            summaries.figures("val", figures, epoch * schedule.steps_per_epoch)
            if from_pixels:
                line = ", ".join(f"{target.name} {losses[name]:.3f}" for name, target in outputs.items())
                first = [f"; val {metrics.headline(each)}" for each in figures.values()][:1]
                log.info("Epoch %d of %d: losses %s%s", epoch, schedule.epochs, line, "".join(first))

    return loop.fit(task.problem, planned.cluster, checkpoints, summaries.step, after_epoch)


@contextlib.contextmanager
def _explained(cluster: Cluster) -> Iterator[None]:
    try:
        yield
    except tf.errors.OpError as error:
        cause = error.message.strip().splitlines()[-1] if error.message.strip() else type(error).__name__
        if "OOM" in error.message or "out of memory" in error.message.lower():
            raise EmotionError("the batch does not fit in memory: raise --accumulate") from error
        if "No space left" in error.message or "events.out.tfevents" in error.message:
            raise EmotionError(
                f"cannot write the logs ({cause}). Make room, and repeat the command to resume"
            ) from error
        if cluster.workers > 1:
            raise EmotionError(f"a worker was lost, or failed ({cause}). Start all of them again to resume") from error
        raise


def _identity(sets: Sequence[Records], recipe: Recipe, planned: plan.Plan) -> dict[str, Any]:
    """All that a resumed run must have unchanged, under the names that a refusal gives."""
    origins = planned.origins.values()
    files = [weight_files.locate(origin.weights) for origin in origins if origin.weights]
    files += [Path(recipe.people.label_table)] if recipe.people.label_table else []
    # An upgrade between a kill and its resume may change the features that a head was being fitted to.
    features = [Int8Engine.identity_of(registry.pinned_trunk()), images.PIXELS_VERSION]
    return {f"--{name}": value for name, value in _flat(recipe).items()} | {
        "its data": [records.fingerprint for records in sets],
        "the runs that it builds on": [origin.run[0].checksums for origin in origins if origin.run],
        "how its frozen features are computed": None if all(origin.trained for origin in origins) else features,
        "the files that it starts from": [hashlib.sha256(path.read_bytes()).hexdigest() for path in files],
    }


def _flat(recipe: Recipe) -> dict[str, Any]:
    fields = dataclasses.asdict(recipe)
    return fields.pop("people") | fields


def _settings(recipe: Recipe, schedule: loop.Schedule) -> dict[str, Any]:
    values = _flat(recipe) | {"epochs": schedule.epochs, "batch_size": schedule.batch_size, "terms": None}
    return {name: ",".join(map(str, value)) if isinstance(value, tuple) else value for name, value in values.items()}


def _record(
    sets: Sequence[Records], recipe: Recipe, planned: plan.Plan, task: fitting.Task, losses: list[dict[str, float]]
) -> dict[str, Any]:
    objective = task.problem.objective
    return {
        "recipe": dataclasses.asdict(recipe),
        "data": [{"fingerprint": records.fingerprint, "sizes": records.sizes} for records in sets],
        "labelled_by_emotion_tf": planned.self_labelled,
        "versions": workspace.versions(),
        "losses_by_epoch": {
            t.name: [round(epoch[name], 5) for epoch in losses] for name, t in objective.outputs.items()
        },
        "loss_weights": objective.report(),
    }


def _write(
    run: Path, planned: plan.Plan, task: fitting.Task, thresholds: dict[str, list[float]], record: dict[str, Any]
) -> ModelFolder:
    files = {
        **task.trunk_files(),
        stored.HEAD_WEIGHTS: safetensors.numpy.save(_compact(weights.tensors_of(task.head))),
        stored.HEAD_GRAPH: lowering.lower(task.head, weightless=True),
        stored.SEEN_PICTURES: safetensors.numpy.save(planned.seen_pictures()),
        stored.TRAINING_RECORD: json.dumps(record, indent=1).encode(),
    }
    manifest = planned.manifest.with_widths({name: x.shape[1] for name, x in task.head.input.items()})
    return ModelFolder.write(run, dataclasses.replace(manifest, thresholds=thresholds), files)


def _compact(tensors: Vectors) -> Vectors:
    """Halves the head's size on disk. The output layers, which carry the labels' units, stay in float32."""
    return {
        name: value.astype(np.float16) if value.ndim == 2 and not name.startswith("output") else value
        for name, value in tensors.items()
    }
