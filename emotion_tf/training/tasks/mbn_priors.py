"""Where MBN's adapted head starts, and how near it is held: what its name already tells of each label.

The settings were chosen by cross-validation over EMOTIC's train people, and on model-labelled val people.
"""

from collections.abc import Mapping

import keras
import numpy as np

from emotion_tf.backbones.spec import TextTower
from emotion_tf.engines import words
from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import BODY, CONTEXT, EXPRESSION, FACE, HAS_FACE
from emotion_tf.models import category_words, heads, mbn
from emotion_tf.training.losses import Objective
from emotion_tf.training.tasks.mbn_labels import LabelStatistics
from emotion_tf.vectors import Vectors

# Each input's spread. The few expressions say more than their number would give them.
_GAINS = {CONTEXT: 0.8, BODY: 1.0, FACE: 0.4, EXPRESSION: 4.0}
# The spread of what the words alone predict, in units of the labels' own.
_WORDS_SPREAD = 0.25
# What a cosine of 1 between a body and a class's name is worth in logits.
_NAME_LOGITS = 40.0
# Penalties on the weights' distance from their start, for inputs of unit length.
_RIDGE = {Kind.CLASS: 0.1, Kind.MULTILABEL: 10.0, Kind.NUMBER: 10.0}
# The fusion layer can learn a few people by heart, so it has half its say only with this many.
_HALF_TRUST = 10_000


def start(
    head: keras.Model,
    objective: Objective,
    statistics: LabelStatistics,
    features: Vectors,
    towers: Mapping[str, TextTower | None],
    reads_expressions: bool,
) -> None:
    """Standardises the head's inputs, starts its outputs, and holds them near there. `towers` has every view."""
    count = len(features[next(iter(towers))])
    inputs, magnifications = _standardised(head, features, list(towers), reads_expressions)
    energy = sum(_GAINS[name] ** 2 * rows.shape[1] for name, rows in inputs.items())
    by_words = {
        view: _from_words(statistics, tower, inputs[view].shape[1]) * _GAINS[view]
        for view, tower in towers.items()
        if tower
    }
    known = _scaled(by_words, inputs)
    head.get_layer("fusion_gain").gain.assign(count / (count + _HALF_TRUST))
    for index, target in enumerate(statistics.targets):
        layer, blocks = heads.output_layer(head, index), {}
        if part := statistics.columns.get(index):
            blocks = {name: kernel[:, part] for name, kernel in known.items()}
        elif tower := towers.get(BODY):
            blocks = {BODY: _NAME_LOGITS * _named(tower, target).T / magnifications[BODY]}
        kernel = np.vstack(
            [blocks.get(name, np.zeros((x.shape[1], target.output_width))) for name, x in inputs.items()]
        )
        layer.kernel.assign(np.pad(kernel, ((0, layer.kernel.shape[0] - len(kernel)), (0, 0))))
        objective.anchor(layer.kernel, 2 * _RIDGE[target.kind] * energy / count)


def _standardised(
    head: keras.Model, features: Vectors, views: list[str], reads_expressions: bool
) -> tuple[Vectors, dict[str, float]]:
    """The head's inputs as its outputs see them, in its order, and how much each magnifies a unit vector."""
    inputs, magnifications = {}, {}
    for name in [*views, *[EXPRESSION] * reads_expressions]:
        seen = features[HAS_FACE][:, 0] > 0 if name in (FACE, EXPRESSION) else slice(None)
        if name == EXPRESSION:
            chances = mbn.expression_chances(head, features[FACE][seen])
            magnifications[name], rows = heads.measure_centre(head, name, chances, _GAINS[name])
        else:
            magnifications[name], rows = heads.measure_input(head, name, features[name][seen], _GAINS[name])
        inputs[name] = np.zeros((len(features[views[0]]), rows.shape[1]), np.float32)
        inputs[name][seen] = rows
    return inputs, magnifications


def _scaled(kernels: Vectors, inputs: Vectors) -> Vectors:
    if not kernels:
        return {}
    predicted = np.sum([inputs[name] @ kernel for name, kernel in kernels.items()], axis=0)
    return {name: kernel * _WORDS_SPREAD / np.maximum(predicted.std(axis=0), 1e-3) for name, kernel in kernels.items()}


def _named(tower: TextTower, target: Target) -> np.ndarray:
    """A unit vector for each class: its looks if it is one of EMOTIC's, or else its name."""
    looks = [category_words.LOOKS.get(name, (name,)) for name in target.classes]
    embedded = words.embed_names(tower, [look for each in looks for look in each], category_words.PROMPTS)
    return words.unit(
        np.stack([part.mean(axis=0) for part in np.split(embedded, np.cumsum(list(map(len, looks)))[:-1])])
    )


def _from_words(statistics: LabelStatistics, tower: TextTower, width: int) -> np.ndarray:
    found = np.zeros((len(statistics.means), width))
    for index, target in enumerate(statistics.targets):
        if target.kind is Kind.MULTILABEL and len(target.classes) > 1:
            named = _named(tower, target)
            found += statistics.spread_over(index, words.unit(named - named.mean(axis=0)))
    return found.T
