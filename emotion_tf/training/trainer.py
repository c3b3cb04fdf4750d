"""From records to a run's folder."""

import contextlib
import dataclasses
import functools
import hashlib
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import safetensors.numpy
import tensorflow as tf

from emotion_tf import vectors
from emotion_tf.backbones import adapters, registry, weight_files, weights
from emotion_tf.data.records import Records
from emotion_tf.engines import lowering
from emotion_tf.engines.int8 import Int8Engine
from emotion_tf.errors import EmotionError
from emotion_tf.evaluation import metrics
from emotion_tf.manifest import Manifest
from emotion_tf.media import images
from emotion_tf.models import a4net, stored
from emotion_tf.models.stored import ModelFolder
from emotion_tf.system import atomic
from emotion_tf.system.progress import log
from emotion_tf.training import loop, optimisation, samples, workspace
from emotion_tf.training.checkpoints import Checkpoints
from emotion_tf.training.cluster import Cluster
from emotion_tf.training.material import Material
from emotion_tf.training.passes import Passes
from emotion_tf.training.plan import Plan
from emotion_tf.training.recipe import Recipe
from emotion_tf.training.summaries import Summaries
from emotion_tf.training.tasks import choice
from emotion_tf.training.tasks.distilled_trunk import DistilledTrunk
from emotion_tf.training.tasks.task import Setup, Task
from emotion_tf.training.validation import Validation
from emotion_tf.vectors import Vectors

# A head on cached features may train for hundreds of short epochs.
_MAX_VALIDATIONS = 10


def train(sets: Sequence[Records], place: workspace.Workspace, recipe: Recipe, cluster: Cluster) -> None:
    """Trains, or resumes what an earlier call left unfinished. Only the chief writes."""
    task = choice.task_for(recipe, of_people=any(records.people for records in sets))
    plan = task.plan(Material.of(sets, recipe.val_fraction))
    log.info("Training %s, on %s.", task.trains, cluster.devices())
    with place.claimed() if cluster.is_chief else contextlib.nullcontext(), _explained(cluster):
        checkpoints = Checkpoints(place.checkpoint, _identity(recipe, plan), place.checkpoint_seconds, place.overwrite)
        if checkpoints.found:
            log.info("Resuming from step %d.", checkpoints.found.step)
        elif (place.run / adapters.FILE_NAME).exists() and not place.overwrite:
            raise EmotionError(f"{place.run} already holds adapters: --overwrite replaces them")
        if cluster.is_chief:
            place.begin(resumed=bool(checkpoints.found))
        keras.utils.set_random_seed(recipe.seed)
        run, passes = _Run(recipe, plan, place, cluster, checkpoints), Passes(plan.material, cluster, recipe.engine)
        if isinstance(task, DistilledTrunk):
            run.make_adapters(task, passes)
        else:
            run.make_model(task, passes)


@dataclasses.dataclass(frozen=True)
class _Run:
    recipe: Recipe
    plan: Plan
    place: workspace.Workspace
    cluster: Cluster
    checkpoints: Checkpoints

    def make_model(self, task: Task, passes: Passes) -> None:
        recipe, plan, place = self.recipe, self.plan, self.place
        labels, count = task.labels(plan, passes), plan.material.training_count
        setup = task.set_up(plan, passes, vectors.rows_of(labels, slice(count)))
        if recipe.dropout is not None:
            optimisation.set_dropout(setup.problem.network, recipe.dropout)
        validation = Validation(setup, plan.manifest, vectors.rows_of(labels, slice(count, None)))
        fusion = {name: a4net.fusion_weight(setup.head, name) for name in plan.manifest.head.branches}
        with self._summaries(setup.problem, fusion) as summaries:
            after_epoch = functools.partial(_after_epoch, plan, setup.problem, validation, summaries)
            losses = loop.fit(setup.problem, self.cluster, self.checkpoints, summaries.step, after_epoch)
            calibrated, figures = validation.calibrate(recipe.class_mix, summaries)
            if self.cluster.is_chief:
                record = _record(recipe, plan, setup, losses) | {
                    "fusion_weights": {name: float(weight.numpy()) for name, weight in fusion.items()},
                    "calibration_pictures": figures,
                }
                model = _write(place.run, task.finished(calibrated), plan, setup, record)
                for name, picture in samples.draw(model, plan.material, place.samples, recipe.engine):
                    summaries.picture(name, picture)

    def make_adapters(self, task: DistilledTrunk, passes: Passes) -> None:
        """They have no head to calibrate, and are no model by themselves."""
        setup = task.set_up(self.plan, passes, task.labels(self.plan, passes))
        with self._summaries(setup.problem, {}) as summaries:
            losses = loop.fit(setup.problem, self.cluster, self.checkpoints, summaries.step, lambda *_: None)
        if not self.cluster.is_chief:
            return
        files, cosines = setup.trunk_files(), task.agreement(self.plan, setup)
        for name, cosine in cosines.items():
            log.info("On held-out pictures, %s: a cosine of %.3f with the teacher's", name, cosine)
        record = _record(self.recipe, self.plan, setup, losses)
        record |= {"held_out_cosines": cosines, "checksums": stored.checksums_of(files)}
        for name, content in {stored.TRAINING_RECORD: json.dumps(record, indent=1).encode(), **files}.items():
            with atomic.staged(self.place.run / name, alone=True) as scratch:
                scratch.write_bytes(content)

    @contextlib.contextmanager
    def _summaries(self, problem: loop.Problem, fusion: Mapping[str, keras.Variable]) -> Iterator[Summaries]:
        logs = self.place.logs if self.cluster.is_chief else None
        with contextlib.closing(Summaries(logs, problem, fusion, self.place.profile)) as summaries:
            summaries.settings(_settings(self.recipe, problem.schedule), trial=str(self.place.run.absolute()))
            yield summaries


def _after_epoch(
    plan: Plan,
    problem: loop.Problem,
    validation: Validation,
    summaries: Summaries,
    epoch: int,
    losses: dict[str, float],
) -> None:
    schedule, outputs = problem.schedule, problem.objective.outputs
    if plan.from_pixels or (schedule.epochs - epoch) % math.ceil(schedule.epochs / _MAX_VALIDATIONS) == 0:
        figures = validation.measure()
        summaries.figures("val", figures, epoch * schedule.steps_per_epoch)
        if plan.from_pixels:
            line = ", ".join(f"{target.name} {losses[name]:.3f}" for name, target in outputs.items())
            first = [f"; val {metrics.headline(each)}" for each in figures.values()][:1]
            log.info("Epoch %d of %d: losses %s%s", epoch, schedule.epochs, line, "".join(first))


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
                f"cannot write the logs ({cause}). Make room, and repeat the command, without --overwrite, to resume"
            ) from error
        if cluster.workers > 1:
            raise EmotionError(f"a worker was lost, or failed ({cause}). Start all of them again to resume") from error
        raise


def _identity(recipe: Recipe, plan: Plan) -> dict[str, Any]:
    """All that a resumed run must have unchanged, under the names that a refusal gives."""
    origins = plan.origins.values()
    files = [weight_files.locate(origin.weights) for origin in origins if origin.weights]
    files += [Path(recipe.label_table)] if recipe.label_table else []
    # An upgrade between a kill and its resume may change the features that a head was being fitted to.
    features = [Int8Engine.identity_of(registry.pinned_trunk()), images.PIXELS_VERSION]
    return {f"--{name}": value for name, value in dataclasses.asdict(recipe).items()} | {
        "its data": [(each.fingerprint, each.weight, [t.groups for t in each.targets]) for each in plan.material.sets],
        "the runs that it builds on": [origin.run[0].checksums for origin in origins if origin.run],
        "how its frozen features are computed": None if all(origin.trained for origin in origins) else features,
        "the files that it starts from": [hashlib.sha256(path.read_bytes()).hexdigest() for path in files],
    }


def _settings(recipe: Recipe, schedule: loop.Schedule) -> dict[str, Any]:
    values = dataclasses.asdict(recipe) | {"epochs": schedule.epochs, "batch_size": schedule.batch_size, "terms": None}
    return {name: ",".join(map(str, value)) if isinstance(value, tuple) else value for name, value in values.items()}


def _record(recipe: Recipe, plan: Plan, setup: Setup, losses: list[dict[str, float]]) -> dict[str, Any]:
    objective = setup.problem.objective
    return {
        "recipe": dataclasses.asdict(recipe),
        "data": [{"fingerprint": records.fingerprint, "sizes": records.sizes} for records in plan.material.sets],
        "labelled_by_emotion_tf": plan.self_labelled,
        "versions": workspace.versions(),
        "losses_by_epoch": {
            t.name: [round(epoch[name], 5) for epoch in losses] for name, t in objective.outputs.items()
        },
        "loss_weights": objective.report(),
    }


def _write(run: Path, manifest: Manifest, plan: Plan, setup: Setup, record: dict[str, Any]) -> ModelFolder:
    files = {
        **setup.trunk_files(),
        stored.HEAD_WEIGHTS: safetensors.numpy.save(_compact(weights.tensors_of(setup.head))),
        stored.HEAD_GRAPH: lowering.lower(setup.head, weightless=True),
        stored.SEEN_PICTURES: safetensors.numpy.save(plan.seen_pictures()),
        stored.TRAINING_RECORD: json.dumps(record, indent=1).encode(),
    }
    widths = {name: tensor.shape[1] for name, tensor in setup.head.input.items()}
    return ModelFolder.write(run, manifest.with_widths(widths), files)


def _compact(tensors: Vectors) -> Vectors:
    """Halves the head's size on disk. The output layers, which carry the labels' units, stay in float32."""
    return {
        name: value.astype(np.float16) if value.ndim == 2 and not name.startswith("output") else value
        for name, value in tensors.items()
    }
