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
from emotion_tf.models import saved
from emotion_tf.models.stored import ModelFolder

FLAGS = flags.FlagValues()
flags.DEFINE_list("backbone", [], "Further backbones whose weights to fetch, such as resnet50.", FLAGS)


def fill_cache(other_backbones: Sequence[str] = ()) -> None:
    """Fetches and derives all that the shipped models need, and other backbones' weights."""
    backbones = {name: registry.find(name) for name in (registry.DEFAULT, registry.FAST, *other_backbones)}
    downloads.forget_failures()
    for name, backbone in backbones.items():
        for file in backbone.files:
            file.fetch()
        if backbone.has_fast_path:
            Int8Engine(registry.pinned_trunk(registry.frozen_trunk(name)))
        else:
            backbone.build(Request(backbone.framing.size))
        if text := backbone.text:
            text.tensors.fetch()
            text.tokenizer.fetch()
            Int8Engine(text.network)
            attributes.ZeroShotLabeller(text)
    for model in map(ModelFolder.open, ("picture", "people", "face")):
        for trunk in (saved.trunk(model, view) for view in model.manifest.trunks):
            if trunk.has_fast_path:
                Int8Engine(trunk)
    Int8Engine(bodies.network())
    bodies.WEIGHTS.fetch()
    faces.finder()


def main(_: list[str]) -> None:
    fill_cache(FLAGS.backbone)
    print(f"The cache is ready: {location.home()}")


if __name__ == "__main__":
    command.run(main, FLAGS, __doc__)
