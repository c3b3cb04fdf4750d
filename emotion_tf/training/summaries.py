"""What a run shows in TensorBoard."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from PIL import Image
from tensorboard.plugins.hparams import api as hparams
from tensorboard.plugins.pr_curve import summary as pr_curve

from emotion_tf.evaluation import metrics, reports
from emotion_tf.labels import Kind, Target
from emotion_tf.training import loop

_POINTS, _MAX_STEPS_A_POINT = 50, 100
_MAX_CURVES, _CURVE_THRESHOLDS = 40, 101
# Past the steps in which TensorFlow traces and warms up.
_PROFILED_STEPS = range(5, 15)


class Summaries:
    """With no `folder`, as on a worker that is not the chief, nothing is written."""

    def __init__(
        self, folder: Path | None, problem: loop.Problem, fusion: Mapping[str, keras.Variable], profile: bool
    ) -> None:
        self._folder, self._problem, self._fusion = folder, problem, fusion
        self._writer = tf.summary.create_file_writer(str(folder)) if folder else tf.summary.create_noop_writer()
        self._every = min(problem.schedule.steps // _POINTS + 1, _MAX_STEPS_A_POINT)
        self._steps: list[loop.Step] = []
        self._profile, self._profiling, self._seen = profile and bool(folder), False, 0

    def step(self, step: loop.Step) -> None:
        self._steps.append(step)
        self._seen += 1
        last = step.number == self._problem.schedule.steps
        self._set_profiler(self._profile and not last and self._seen in self._window())
        if step.number % self._every and not last:
            return
        steps, self._steps = self._steps, []
        problem, seconds = self._problem, sum(each.seconds for each in steps)
        scalars = {
            "learning_rate": getattr(problem.optimizer, "inner_optimizer", problem.optimizer).learning_rate,
            "speed/examples_a_second": len(steps) * problem.schedule.batch_size / seconds,
            "speed/share_waiting_for_input": sum(each.waiting for each in steps) / seconds,
            **{f"loss_weight/{name}": weight for name, weight in problem.objective.report().items()},
            **{f"fusion_weight/{name}": variable.numpy() for name, variable in self._fusion.items()},
        }
        for output, target in problem.objective.outputs.items():
            loss, count = np.sum([each.tallies[output] for each in steps], axis=0)
            scalars |= {f"loss/{target.name}": loss / count} if count else {}
        self._scalars(scalars, step.number)

    def figures(self, group: str, figures: Mapping[Target, Mapping[str, Any]], step: int) -> None:
        named = ((target.name, name, value) for target, each in figures.items() for name, value in each.items())
        self._scalars({f"{group}/{t}/{name}": value for t, name, value in named if isinstance(value, float)}, step)

    def classes(self, target: Target, labels: np.ndarray, scores: np.ndarray, figures: Mapping[str, Any]) -> None:
        """Each class's precision-recall curve, and a single-label target's confusion matrix."""
        if not 0 < len(target.classes) <= _MAX_CURVES:
            return
        known = ~np.isnan(labels).all(axis=1)
        labels, scores = labels[known], scores[known]
        if target.kind is Kind.CLASS:
            target, shares, scores = metrics.as_answers(target, labels, scores)
            labels = shares == shares.max(axis=1, keepdims=True)
        with self._at(self._problem.schedule.steps):
            for name, column, own in zip(target.classes, labels.T, scores.T, strict=True):
                curve = pr_curve.pb(
                    f"{target.name}/{name}", column[column >= 0] >= 0.5, own[column >= 0], _CURVE_THRESHOLDS
                )
                tf.summary.experimental.write_raw_pb(curve.SerializeToString())
        if "confusion" in figures:
            self.picture(f"confusion/{target.name}", reports.confusion_picture(figures))

    def picture(self, name: str, image: Image.Image) -> None:
        with self._at(self._problem.schedule.steps):
            tf.summary.image(name, np.asarray(image.convert("RGB"))[None])

    def settings(self, values: Mapping[str, object], trial: str) -> None:
        plain = {
            name: v if isinstance(v, bool | int | float) else str(v) for name, v in values.items() if v is not None
        }
        with self._at(0):
            hparams.hparams(plain, trial_id=trial)

    def close(self) -> None:
        self._set_profiler(False)
        self._writer.close()

    def _window(self) -> range:
        return _PROFILED_STEPS if self._problem.schedule.steps > _PROFILED_STEPS.stop else range(_PROFILED_STEPS.stop)

    def _set_profiler(self, running: bool) -> None:
        if running and not self._profiling:
            tf.profiler.experimental.start(str(self._folder))
        elif self._profiling and not running:
            tf.profiler.experimental.stop()
        self._profiling = running

    def _scalars(self, values: Mapping[str, Any], step: int) -> None:
        with self._at(step):
            for name, value in values.items():
                tf.summary.scalar(name, float(value))

    @contextlib.contextmanager
    def _at(self, step: int) -> Iterator[None]:
        with self._writer.as_default(step):
            yield
        self._writer.flush()
