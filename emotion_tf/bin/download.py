"""Fills the cache (1.9 GB), after which every command works offline, from a read-only copy too.

EMOTION_TF_HOME=/data/emotion-tf emotion-tf download
"""

from collections.abc import Sequence

from absl import flags

from emotion_tf.backbones import registry
from emotion_tf.backbones.spec import Request
from emotion_tf.bin import command
from emotion_tf.cache import downloads, location
from emotion_tf.data import attributes
from emotion_tf.detection import bodies, faces
from emotion_tf.engines.int8 import Int8Engine

FLAGS = flags.FlagValues()
flags.DEFINE_list("backbone", [], "Further backbones whose weights to fetch, such as resnet50.", FLAGS)


def fill_cache(other_backbones: Sequence[str] = ()) -> None:
    """Fetches and derives all that the shipped models need, and other backbones' weights."""
    others = list(map(registry.find, other_backbones))
    downloads.forget_failures()
    for file in (registry.SIGLIP2_VISION, registry.SIGLIP2_TEXT, registry.SIGLIP2_TOKENIZER):
        file.fetch()
    text = registry.find(registry.DEFAULT).text
    assert text
    Int8Engine(registry.pinned_trunk())
    Int8Engine(text.network)
    Int8Engine(bodies.network())
    bodies.WEIGHTS.fetch()
    faces.finder()
    attributes.ZeroShotLabeller(text)
    for backbone in others:
        backbone.build(Request(backbone.framing.size))


def main(_: list[str]) -> None:
    fill_cache(FLAGS.backbone)
    print(f"The cache is ready: {location.home()}")


if __name__ == "__main__":
    command.run(main, FLAGS, __doc__)
