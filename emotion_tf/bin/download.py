"""Fills the cache (1.9 GB), after which every command works offline, from a read-only copy too.

EMOTION_TF_HOME=/data/emotion-tf emotion-tf download
"""

from absl import flags

from emotion_tf.bin import command
from emotion_tf.cache import location
from emotion_tf.data import offline

FLAGS = flags.FlagValues()
flags.DEFINE_list("backbone", [], "Further backbones whose weights to fetch, such as resnet50.", FLAGS)


def main(_: list[str]) -> None:
    offline.fill_cache(FLAGS.backbone)
    print(f"The cache is ready: {location.home()}")


if __name__ == "__main__":
    command.run(main, FLAGS, __doc__)
