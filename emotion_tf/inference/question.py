"""What is asked of each picture, beyond a model's own answers."""

import dataclasses
import math
from collections.abc import Sequence

from emotion_tf.errors import EmotionError
from emotion_tf.inference import schema
from emotion_tf.inference.schema import Field, Scale
from emotion_tf.labels import DIMENSIONS, RATING_SCALE, Kind, Target, distinct_classes, tidy
from emotion_tf.manifest import Manifest

# The name of free words' target. No column has it, since their names are in lower case.
WORDS = "Words"


@dataclasses.dataclass(frozen=True)
class Question:
    """`words` are scored in place of the main target, and ratings are given on `scale`."""

    words: Target | None = None
    scale: Scale | None = None

    @classmethod
    def of(cls, labels: Sequence[str] | None = None, rating_scale: Sequence[float] | None = None) -> "Question":
        return cls(None if labels is None else _words(labels), None if rating_scale is None else _scale(rating_scale))

    def fields(self, manifest: Manifest) -> list[Field]:
        return schema.fields_of(manifest, self.words, self.scale)

    def scale_of(self, manifests: Sequence[Manifest]) -> Scale | None:
        """The one scale of these models' ratings, if they have any and share one."""
        bounds = {t.bounds for each in manifests for t in each.targets if t.name in DIMENSIONS and not t.classes}
        return (self.scale or RATING_SCALE) if bounds == {RATING_SCALE} else None


def _words(labels: Sequence[str]) -> Target:
    names = () if isinstance(labels, str) else tuple(filter(None, map(tidy, labels)))
    if len(names) < 2 or len(distinct_classes(names)) < len(names):
        raise EmotionError(f"expected a list of two or more different labels; got {labels!r}")
    return Target(WORDS, Kind.CLASS, names)


def _scale(ends: Sequence[float]) -> Scale:
    try:
        low, high = map(float, ends)
    except (TypeError, ValueError):
        low = high = math.nan
    if isinstance(ends, str) or not -math.inf < low < high < math.inf:
        raise EmotionError(f"expected a rating scale of two numbers, LOW below HIGH; got {ends!r}")
    return low, high
