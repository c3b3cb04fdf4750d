"""`emotion_tf.train`."""

import dataclasses
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from emotion_tf.api import flagfiles
from emotion_tf.api.keywords import Location, TrainKeywords, check_known, settings
from emotion_tf.backbones import plugins
from emotion_tf.data import preparing
from emotion_tf.errors import EmotionError
from emotion_tf.manifest import PERSON_VIEWS
from emotion_tf.system import framework, parallel
from emotion_tf.system.progress import log
from emotion_tf.tfrecords.options import FLAG_NAMES, SourceOptions
from emotion_tf.training.recipe import Recipe
from emotion_tf.training.workspace import Workspace


def train(data: Location | Sequence[Location], run: Location, **keywords: Unpack[TrainKeywords]) -> Path:
    """Trains on one set or several, or resumes, and returns the run's folder. Keywords override a `flagfile`'s."""
    given: dict[str, Any] = dict(keywords)
    given = (flagfiles.read(given.pop("flagfile")) if "flagfile" in given else {}) | given
    sets = [*given.pop("data", ()), *([data] if isinstance(data, str | os.PathLike) else data)]
    given.pop("run", None)
    check_known(given, TrainKeywords)
    if not sets:
        raise EmotionError("expected labelled data to train on")
    source_flags = {name: given[name] for name in FLAG_NAMES if given.get(name) not in (None, [], ())}
    recipe, place = settings(Recipe, given), settings(Workspace, given | {"run": Path(run).expanduser()})
    options, kept = SourceOptions.of(**source_flags), dataclasses.asdict(place)
    del kept["overwrite"], kept["flags"]
    resolved = {"data": sets, **kept, **dataclasses.asdict(recipe), **source_flags}
    place = dataclasses.replace(place, flags=flagfiles.text(resolved))
    place.check()
    _load_tensorflow(recipe, place)

    from emotion_tf.training import cluster, trainer

    workers = cluster.start(place.strategy, place.cpu_devices)
    if not workers.is_chief:
        log.setLevel(logging.WARNING)
    trainer.train(
        [preparing.open_or_prepare(os.path.expanduser(each), options) for each in sets], place, recipe, workers
    )
    if workers.is_chief:
        print(f"Saved the model in {place.run}")
    return place.run


def _load_tensorflow(recipe: Recipe, place: Workspace) -> None:
    parallel.limit(None)  # Passes a container's quota on to TensorFlow.
    framework.configure()
    if any(plugins.is_plugin(getattr(recipe, name) or "") for name in ("backbone", *PERSON_VIEWS)):
        plugins.allow_working_folder()
    # oneDNN is no use on parts of one picture: see taps.at_least_two.
    if recipe.needs_keras_backbones and recipe.batch_size != recipe.accumulate * place.cpu_devices:
        framework.load_for_backbones()
