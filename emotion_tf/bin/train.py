"""Trains a model on labelled pictures.

  emotion-tf train --data=my_folder --run=out
  emotion-tf train --data=moods.csv --data=ratings.csv --run=out

By default the trunk is frozen, its features are cached, and only A4Net's head is trained.
"""

from pathlib import Path

from absl import flags

from emotion_tf import manifest
from emotion_tf.bin import command, shared_flags
from emotion_tf.data import records
from emotion_tf.training.recipe import Recipe

FLAGS = flags.FlagValues()
flags.DEFINE_multi_string("data", None, "Records, class folders or a label table. Repeat it for further sets.", FLAGS)
flags.DEFINE_string("run", None, "The folder to write the model to.", FLAGS)
flags.DEFINE_bool("overwrite", False, "Replace the model in that folder.", FLAGS)
flags.DEFINE_string("backbone", Recipe.backbone, "The backbone's name.", FLAGS)
flags.DEFINE_list("branches", list(Recipe.branches), "A4Net's attribute branches; empty for none.", FLAGS)
flags.DEFINE_integer("epochs", None, "Passes over the data; else chosen from its size.", 1, flag_values=FLAGS)
flags.DEFINE_integer("batch_size", Recipe.batch_size, "Pictures in a step.", 1, flag_values=FLAGS)
flags.DEFINE_float("learning_rate", Recipe.learning_rate, "The rate at the start.", 0, flag_values=FLAGS)
flags.DEFINE_list(
    "loss_weights", None, "Fixed weights for brightness, colorfulness, scene and expression; else learned.", FLAGS
)
flags.DEFINE_integer("seed", Recipe.seed, "Seeds the weights, dropout and the order of pictures.", 0, 2**31, FLAGS)
flags.DEFINE_list(
    "neutral_zone", None, "MIN_VALENCE,MAX_VALENCE,MAX_AROUSAL within which a prediction is `neutral`.", FLAGS
)
flags.DEFINE_string("terms", "", "Terms of use, to store with the model.", FLAGS)
shared_flags.define_engine(FLAGS)
shared_flags.define_source(FLAGS)


def main(_: list[str]) -> None:
    shared_flags.require(FLAGS, "data", "run")
    zone = shared_flags.numbers(FLAGS, "neutral_zone", 3)
    recipe = shared_flags.from_flags(
        Recipe,
        FLAGS,
        neutral_zone=zone and manifest.NeutralZone(*zone),
        loss_weights=shared_flags.numbers(FLAGS, "loss_weights", 4),
    )
    run, options = Path(FLAGS.run), shared_flags.source_options(FLAGS)
    manifest.check_destination(run, FLAGS.overwrite)
    sets = [records.open_or_prepare(Path(data), options) for data in FLAGS.data]

    from emotion_tf.training import trainer

    trainer.train(sets, run, recipe)
    print(f"Saved the model in {run}")


if __name__ == "__main__":
    command.run(main, FLAGS, __doc__)
