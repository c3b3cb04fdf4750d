"""Writes a model as a SavedModel for TensorFlow Serving: DIR/1, or the next free number.

emotion-tf export --output=models/picture
emotion-tf export --output=models/mine --model=out
"""

from absl import flags

from emotion_tf.api.export import export
from emotion_tf.bin import command, shared_flags

FLAGS = flags.FlagValues()
flags.DEFINE_string("output", None, "The folder that holds the model's versions.", FLAGS)
shared_flags.define_model(FLAGS, engine=False)


def main(_: list[str]) -> None:
    shared_flags.require(FLAGS, "output")
    print(f"Saved the model in {export(FLAGS.output, FLAGS.model, FLAGS.fast)}")


if __name__ == "__main__":
    command.run(main, FLAGS, __doc__)
