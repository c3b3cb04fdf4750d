"""A run on its held-out rows: figures while it trains, and calibration when it has."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from emotion_tf.evaluation import calibration, metrics
from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import Architecture, Manifest, output_name
from emotion_tf.models import agreement, heads
from emotion_tf.system.progress import log
from emotion_tf.training.summaries import Summaries
from emotion_tf.training.tasks.task import Setup
from emotion_tf.vectors import Vectors


class Validation:
    def __init__(self, setup: Setup, model: Manifest, labels: Vectors) -> None:
        self._setup, self._model, self._labels = setup, model, labels
        self._unit = "people" if model.head.is_mbn else "pictures"
        self._latest: list[np.ndarray] | None = None

    def measure(self) -> dict[Target, dict[str, Any]]:
        """Figures, before calibration, for each target that has held-out labels."""
        self._latest = self._outputs()
        return {
            target: metrics.score(target, truth, target.activate(outputs), self._unit)
            for target, outputs in zip(self._model.targets, self._latest, strict=True)
            if not np.isnan(truth := self._labels[target.name]).all()
        }

    def calibrate(self, class_mix: Mapping[str, float] | None, summaries: Summaries) -> tuple[Manifest, dict[str, str]]:
        """Folds units and calibration into the head. Returns the calibrated manifest, and each target's figures."""
        found, thresholds, radii, figures = self._corrected(class_mix), {}, {}, {}
        for index, target in enumerate(self._model.targets):
            truth, predictions = self._labels[target.name], target.activate(np.asarray(found[output_name(index)]))
            if target.kind is Kind.MULTILABEL:
                thresholds[target.name] = calibration.thresholds(truth, predictions)
            elif target.kind is Kind.NUMBER and target not in self._model.attributes:
                radii[target.name] = calibration.interval_radius(truth, predictions)
            if not np.isnan(truth).all():
                figures[target] = metrics.score(target, truth, predictions, self._unit)
                summaries.classes(target, truth, predictions, figures[target])
                if target not in self._model.attributes:
                    log.info("On held-out labels, %s: %s", target.name, metrics.headline(figures[target]))
        summaries.figures("calibrated", figures, self._setup.problem.schedule.steps)
        intervals = {name: radius for name, radius in radii.items() if radius is not None}
        targets = tuple(dataclasses.replace(target, groups=()) for target in self._model.targets)
        calibrated = dataclasses.replace(self._model, targets=targets, thresholds=thresholds, intervals=intervals)
        return calibrated, {target.name: metrics.headline(each) for target, each in figures.items()}

    def _corrected(self, class_mix: Mapping[str, float] | None) -> Vectors:
        """Corrects the head, and returns what it now gives for the held-out rows."""
        model, head, agrees = self._model, self._setup.head, agreement.applies(self._model)
        found = {output_name(index): x.astype("f4") for index, x in enumerate(self._latest or self._outputs())}
        costs = {model.main: np.asarray(agreement.costs(found, model))} if agrees else {}
        self._setup.units.restore(head)
        for index, target in enumerate(model.targets):
            truth, outputs = self._labels[target.name], found[output_name(index)]
            scale, shift = self._correction(target, truth, outputs, costs.get(target.name, 0.0))
            if class_mix and target.name == model.main:
                shift = shift + calibration.to_mix(target, truth, class_mix)
            heads.rescale_output(head, index, scale, shift)
            found[output_name(index)] = (outputs * scale + shift).astype("f4")
        if agrees:
            agreement.switch_on(head)
        return agreement.settled(found, model) if agrees else found

    def _outputs(self) -> list[np.ndarray]:
        head, targets = self._setup.head, self._model.targets
        if not len(self._labels[targets[0].name]):
            return [np.empty((0, target.output_width)) for target in targets]
        found = self._setup.held_out()
        outputs = head({name: found[name] for name in head.input})
        return [self._setup.units.undo(index, np.asarray(outputs[output_name(index)])) for index in range(len(targets))]

    def _correction(
        self, target: Target, truth: np.ndarray, outputs: np.ndarray, costs: np.ndarray | float
    ) -> tuple[float, float | np.ndarray]:
        if target in self._model.attributes:
            return 1.0, 0.0
        if target.kind is Kind.NUMBER:
            # EMOTIC's held-out people are rated by several, whose mean is on another scale than one rater's in train.
            adapted_mbn = self._model.head.architecture is Architecture.MBN_ADAPTED
            return calibration.fit_line(truth, outputs) if adapted_mbn else (1.0, 0.0)
        if (count := int((~np.isnan(truth).all(axis=1)).sum())) < calibration.FEWEST_ROWS:
            log.warning("%r has %d held-out labels, too few to calibrate its scores on.", target.name, count)
            truth = np.full_like(truth, np.nan)
        if (rates := self._setup.base_rates.get(target.name)) is not None:
            trained_on = self._setup.units.labels[output_name(self._model.targets.index(target))]
            return calibration.fit_unbounded(target, truth, outputs, rates, np.nanmean(trained_on, axis=0))
        return calibration.fit(target, truth, outputs, costs)
