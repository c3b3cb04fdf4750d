"""Refuses to train on sets whose numbers are on different scales."""

import bisect
import itertools
from collections.abc import Sequence

from emotion_tf import labels
from emotion_tf.data.records import Records
from emotion_tf.errors import EmotionError

_USUAL_TOPS = (1, 5, 7, 10, 100)
# A set this large comes near the ends of its scale. Smaller ones must differ by a factor to clash.
_MANY = 30
_RATING_FACTOR, _OTHER_FACTOR = 1.5, 5


def check_scales(sets: Sequence[Records]) -> None:
    for (one, first), (other, second) in itertools.combinations(enumerate(sets, 1), 2):
        theirs = {target.name: target for target in second.targets if not target.classes}
        for target in (target for target in first.targets if not target.classes and target.name in theirs):
            name, ranges = target.name, [own.ranges.get(target.name) for own in (first, second)]
            if bool(target.bounds) != bool(theirs[name].bounds):
                stated, unstated = (one, other) if target.bounds else (other, one)
                cause = f"has a stated scale in data set {stated}, but none in {unstated}"
            elif (
                not target.bounds
                and ranges[0]
                and ranges[1]
                and _clash(ranges[0], ranges[1], name in labels.DIMENSIONS)
            ):
                spans = [f"from {own['low']:g} to {own['high']:g}" for own in ranges if own]
                cause = f"runs {spans[0]} in data set {one}, but {spans[1]} in {other}"
            else:
                continue
            raise EmotionError(f"{name!r} {cause}. Give each its own scale, as in --data=PATH::rating_scale=1,7")


def _clash(first: dict[str, float], second: dict[str, float], rating: bool) -> bool:
    smaller, larger = sorted(max(-own["low"], own["high"]) for own in (first, second))
    if not rating:
        return larger > _OTHER_FACTOR * smaller
    other_tops = bisect.bisect_left(_USUAL_TOPS, smaller) != bisect.bisect_left(_USUAL_TOPS, larger)
    below, above = sorted((first, second), key=lambda own: own["low"])
    other_sides = below["low"] < 0 <= above["low"]
    if min(first["count"], second["count"]) >= _MANY:
        return other_tops or other_sides
    return (other_tops and larger > _RATING_FACTOR * smaller) or (other_sides and above["high"] > smaller)
