"""Teaches a trunk with fewer tokens to give the default one's features, so that the same heads run on either."""

import dataclasses
import functools
import hashlib
import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence

import keras
import numpy as np
import tensorflow as tf

from emotion_tf.backbones import adapters, registry, siglip2, siglip2_variants, taps
from emotion_tf.backbones.spec import Network
from emotion_tf.data import features, feeding
from emotion_tf.data.features import Crop
from emotion_tf.data.rows import Rows
from emotion_tf.engines import selection, words
from emotion_tf.engines.keras_engine import KerasEngine
from emotion_tf.errors import EmotionError
from emotion_tf.framing import Framing
from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import BODY, PICTURE, Architecture, Head, output_name
from emotion_tf.models import a4net
from emotion_tf.system import parallel, progress
from emotion_tf.training import loop, low_rank, optimisation, origins
from emotion_tf.training.losses import WEIGHT, Objective
from emotion_tf.training.material import Material
from emotion_tf.training.passes import Passes
from emotion_tf.training.plan import Plan
from emotion_tf.training.tasks.task import Setup, Task
from emotion_tf.training.units import Units
from emotion_tf.vectors import Vectors

PACE = optimisation.Pace(epochs=1, batch_size=8, learning_rate=4e-4, warm_up=0.04)
# Every head reads `pooled`; only some of A4Net's branches read the others.
_WEIGHTS = {"pooled": 1.0, "late": 0.4, "early": 0.1}
_MAX_HELD_OUT = 128


class DistilledTrunk(Task):
    """Its labels are the teacher's features, for each distinct picture and body. The data's own play no part.

    Each is scaled so that its loss is the share of its variance that the student misses.
    """

    trains = "the fast trunk's adapters, from pictures and bodies"
    takes = ("backbone", "accumulate")
    pace = PACE

    def plan(self, material: Material) -> Plan:
        if self.recipe.backbone != registry.FAST:
            raise EmotionError(f"this trains {self.trains}: expected --backbone={registry.FAST}")
        teacher = origins.TrunkOrigin(PICTURE, registry.frozen_trunk())
        targets = [Target(name, Kind.NUMBER) for name in _WEIGHTS]
        return Plan.of(material, [teacher], Head(Architecture.A4NET), targets, self.recipe.terms)

    def labels(self, plan: Plan, passes: Passes) -> Vectors:
        """For the training crops alone."""
        found = self._taught(functools.partial(_crops, plan.material.training))
        return found | {WEIGHT: np.ones(len(found["pooled"]), np.float32)}

    def set_up(self, plan: Plan, passes: Passes, labels: Vectors) -> Setup:
        recipe, targets, count = self.recipe, plan.manifest.targets, len(labels[WEIGHT])
        schedule = optimisation.schedule(recipe, self.pace, count, passes.cluster.replicas)
        scales = {name: max(float(labels[name].var(axis=0).sum()), 1e-6) ** -0.5 for name in _WEIGHTS}
        precision, framing = origins.precision_of(recipe), registry.find(registry.FAST).framing
        with passes.cluster.strategy.scope():
            student = low_rank.adapted(_untaught(siglip2_variants.VARIANTS[registry.FAST]), precision)
            head = _scaling(a4net.feature_widths(student), scales)
            network, objective = a4net.whole(student, head), Objective(targets, _WEIGHTS)
            optimizer = self.optimizer(schedule, network, objective, precision)

        units = Units(targets, labels | {name: labels[name] * scales[name] for name in scales}, raw=tuple(scales))
        pixels = _on_disk(_crops(plan.material.training), count, framing)
        batches = functools.partial(_batches, pixels, units.labels, recipe.seed)
        return Setup(
            loop.Problem(network, objective, optimizer, batches, schedule),
            head,
            units,
            functools.partial(_features, student, framing, functools.partial(_held_out, plan.material)),
            lambda: {adapters.FILE_NAME: adapters.serialise(low_rank.learned(student))},
        )

    def agreement(self, plan: Plan, setup: Setup) -> dict[str, float]:
        """Each feature's mean cosine with the teacher's, on some of the held-out crops."""
        ours, theirs = setup.held_out(), self._taught(functools.partial(_held_out, plan.material))
        return {name: float(np.mean(np.vecdot(words.unit(ours[name]), words.unit(theirs[name])))) for name in theirs}

    def _taught(self, crops: Callable[[], Iterable[Crop]]) -> Vectors:
        engine = selection.engine_for(registry.pinned_trunk(), self.recipe.engine)
        found = features.extract(crops(), sum(1 for _ in crops()), engine, registry.frozen_trunk().framing)
        return {name: values for name, values in found.items() if name in _WEIGHTS}


def _features(student: keras.Model, framing: Framing, crops: Callable[[], Iterable[Crop]]) -> Vectors:
    engine = KerasEngine(Network("", lambda: student))
    return features.extract(crops(), sum(1 for _ in crops()), engine, framing, cached=False)


def _untaught(variant: siglip2_variants.Variant) -> keras.Model:
    tensors, tower = variant.checkpoint.vision.load(), siglip2.vision_tower(variant.shape, variant.merged_blocks)
    siglip2.load_vision_weights(tower, tensors, siglip2.resized_positions(tensors, variant.shape.side))
    return taps.vectors_only(tower)


def _scaling(widths: dict[str, int], scales: dict[str, float]) -> keras.Model:
    inputs = {name: keras.Input((widths[name],), name=name) for name in scales}
    return keras.Model(inputs, {output_name(index): inputs[name] * scales[name] for index, name in enumerate(scales)})


def _crops(parts: Sequence[Rows]) -> Iterator[Crop]:
    seen = set()
    of_people = [part for part in parts if part.records.people]
    for crop in itertools.chain(features.crops_of(parts), features.crops_of(of_people, BODY)):
        if (digest := hashlib.sha256(crop.key).digest()) not in seen:
            seen.add(digest)
            yield dataclasses.replace(crop, rows=1)


def _held_out(material: Material) -> Iterator[Crop]:
    stride = sum(map(len, material.calibration)) // _MAX_HELD_OUT + 1
    return itertools.islice(_crops(material.calibration), 0, None, stride)


def _on_disk(crops: Iterable[Crop], count: int, framing: Framing) -> np.ndarray:
    """Decoded as `predict` decodes them, which is also how the teacher saw them."""

    def read(crop: Crop) -> np.ndarray:
        assert crop.image  # Only a face can be missing.
        return framing.pixels(crop.image())

    with tempfile.TemporaryFile() as file, progress.bar("Reading pictures", count) as bar:
        for pixels in parallel.ordered_map(read, crops, parallel.cores()):
            file.write(pixels.tobytes())
            bar.update()
        file.flush()
        return np.memmap(file, np.uint8, "r", shape=(count, framing.size, framing.size, 3))


def _batches(pixels: np.ndarray, labels: Vectors, seed: int, feed: feeding.Feed) -> tf.data.Dataset:
    def read(inputs: dict[str, tf.Tensor], labels: dict[str, tf.Tensor]) -> tuple[dict[str, tf.Tensor], ...]:
        found = tf.numpy_function(lambda rows: pixels[rows].astype(np.float32), [inputs["row"]], tf.float32)
        return {"pixels": tf.ensure_shape(found, (feed.own_size, *pixels.shape[1:]))}, labels

    return feeding.from_memory({"row": np.arange(len(pixels))}, labels, seed, feed).map(read)
