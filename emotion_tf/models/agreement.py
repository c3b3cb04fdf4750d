"""A last stage for a head that has the eight emotions, `neutral` and valence, which makes them tell one story."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from emotion_tf.backbones import layers as own_layers
from emotion_tf.labels import EMOTIONS, NEUTRAL, RATING_SCALE, Kind, fold
from emotion_tf.manifest import Manifest, output_name

_MAIN = output_name(0)
_PLEASANT, _UNPLEASANT = EMOTIONS[:4], EMOTIONS[4:]
# Stored runs are rebuilt with these numbers: other values need another name in the manifest's `Head`.
# The valences that suit each group of classes, and the logits that it loses for each point outside them.
_SUITED = {_PLEASANT: (5.0, 10.0, 2.0), _UNPLEASANT: (1.0, 6.0, 2.0), (NEUTRAL,): (5.0, 6.6, 3.0)}
_LEAST_PLEASANT, _MOST_UNPLEASANT = 5.7, 5.3
# Logits are multiplied by this, so that valence follows the class that wins, and yet has no jumps.
_SHARPNESS = 4.0
# Named like the output layers, which a probe does not inherit.
_SWITCHES = "output_class_agreement", "output_valence_agreement"


def applies(manifest: Manifest) -> bool:
    main, rated = manifest.targets[0], any(t.name == "valence" and t.bounds == RATING_SCALE for t in manifest.targets)
    has_nine = main.kind is Kind.CLASS and set(map(fold, main.classes)) == {*EMOTIONS, NEUTRAL}
    return manifest.head.agreement and rated and has_nine


def added(outputs: Mapping[str, keras.KerasTensor], manifest: Manifest) -> dict[str, keras.KerasTensor]:
    """The stage needs calibrated logits, and valence in its own units, so it changes nothing until `switch_on`."""
    switches = [own_layers.Gain(name=name, trainable=False) for name in _SWITCHES]
    found = settled(outputs, manifest, switches)
    for switch in switches:
        switch.gain.assign(0.0)
    return found


def switch_on(head: keras.Model) -> None:
    for name in _SWITCHES:
        head.get_layer(name).gain.assign(1.0)


def settled(
    outputs: Mapping[str, Any], manifest: Manifest, switches: Sequence[Callable[[Any], Any]] = (ops.copy, ops.copy)
) -> dict[str, Any]:
    """Valence first counts against the classes that it does not suit, and then moves to the winner's side of 5.5."""
    logits, valence = ops.subtract(outputs[_MAIN], switches[0](costs(outputs, manifest))), outputs[_rating(manifest)]
    sides = np.array(
        [[fold(name) in _PLEASANT, fold(name) in _UNPLEASANT] for name in manifest.targets[0].classes], "f4"
    )
    pleasant, unpleasant = ops.split(ops.matmul(ops.softmax(logits * _SHARPNESS), sides), 2, axis=1)
    move = pleasant * ops.relu(_LEAST_PLEASANT - valence) - unpleasant * ops.relu(valence - _MOST_UNPLEASANT)
    return {**outputs, _MAIN: logits, _rating(manifest): ops.add(valence, switches[1](move))}


def costs(outputs: Mapping[str, Any], manifest: Manifest) -> Any:
    """The logits that each class loses at the predicted valence."""
    suited = {name: limits for group, limits in _SUITED.items() for name in group}
    low, high, cost = np.array([suited[fold(name)] for name in manifest.targets[0].classes], "f4").T
    valence = outputs[_rating(manifest)]
    return (ops.relu(ops.subtract(low, valence)) + ops.relu(valence - high)) * cost


def _rating(manifest: Manifest) -> str:
    return output_name([target.name for target in manifest.targets].index("valence"))
