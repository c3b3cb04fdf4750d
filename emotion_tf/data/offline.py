"""Fetches and derives ahead of time all that the shipped models need, and other backbones' weights."""

from collections.abc import Sequence

from emotion_tf.backbones import registry
from emotion_tf.backbones.spec import Request
from emotion_tf.data import attributes
from emotion_tf.detection import faces, people
from emotion_tf.engines.int8 import Int8Engine


def fill_cache(other_backbones: Sequence[str] = ()) -> None:
    others = list(map(registry.find, other_backbones))
    for file in (registry.SIGLIP2_VISION, registry.SIGLIP2_TEXT, registry.SIGLIP2_TOKENIZER):
        file.fetch()
    text = registry.find(registry.DEFAULT).text
    assert text
    Int8Engine(registry.pinned_trunk())
    Int8Engine(text.network)
    Int8Engine(people.network())
    people.WEIGHTS.fetch()
    faces.finder()
    attributes.ZeroShotLabeller(text)
    for backbone in others:
        backbone.build(Request(backbone.framing.size))
