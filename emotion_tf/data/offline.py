"""Fetches and derives ahead of time all that the default backbone needs."""

from emotion_tf.backbones import registry
from emotion_tf.data import attributes
from emotion_tf.engines.int8 import Int8Engine


def fill_cache() -> None:
    for file in (registry.SIGLIP2_VISION, registry.SIGLIP2_TEXT, registry.SIGLIP2_TOKENIZER):
        file.fetch()
    backbone = registry.find(registry.DEFAULT)
    assert backbone.text
    Int8Engine(backbone.trunk)
    Int8Engine(backbone.text.network)
    attributes.ZeroShotLabeller(backbone.text)
