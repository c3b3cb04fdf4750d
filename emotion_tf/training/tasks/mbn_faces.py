"""Leans EMOTIC's labels towards each person's own face.

Labelled people are seldom unhappy in a pleasant scene, so by its labels alone a head calls a scowl at a party happy.
"""

from collections.abc import Sequence

import numpy as np

from emotion_tf.labels import CATEGORIES, UNHAPPY, Target

_SHOWN = {
    "angry": ("Anger", "Annoyance"),
    "disgust": ("Aversion",),
    "fear": ("Fear",),
    "sad": ("Sadness",),
    "surprise": ("Surprise",),
}
_PLEASANT = ("Affection", "Happiness", "Peace", "Pleasure")
_UNPLEASANT = ("Anger", "Annoyance", "Aversion", "Disapproval", "Disquietment", "Fear", "Sadness", "Suffering")
# What a sure expression adds or takes, in units of each label's spread.
_FOR, _AGAINST, _VALENCE = 1.6, -1.2, -0.7


def applies(targets: Sequence[Target], expressions: Sequence[str]) -> bool:
    return targets[0].classes == CATEGORIES and set(_SHOWN) <= set(expressions)


def leanings(target: Target, expressions: Sequence[str]) -> np.ndarray:
    """For each expression, how far it moves each of a target's outputs."""
    found = np.zeros((len(expressions), target.output_width), np.float32)
    for row, expression in zip(found, expressions, strict=True):
        if target.name == "valence":
            row += _VALENCE * (expression in UNHAPPY)
        elif target.classes == CATEGORIES:
            opposed = _PLEASANT if expression in UNHAPPY else _UNPLEASANT if expression == "happy" else ()
            row += _FOR * np.isin(CATEGORIES, _SHOWN.get(expression, ())) + _AGAINST * np.isin(CATEGORIES, opposed)
    return found
