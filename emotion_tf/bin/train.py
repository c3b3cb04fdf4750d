"""Trains a model on labelled pictures.

  emotion-tf train --data=my_folder --run=out
  emotion-tf train --flagfile=a4net_emoset --data=EmoSet-118K --run=a4net
  emotion-tf train --data=moods.csv --data=ratings.csv --run=out

By default the trunk is frozen, its features are cached, and only A4Net's head is trained.
"""

from pathlib import Path

from absl import flags

from emotion_tf import framework, images, manifest
from emotion_tf.backbones import plugins, registry
from emotion_tf.bin import command, shared_flags
from emotion_tf.data import records
from emotion_tf.training.recipe import PRECISIONS, SCHEDULES, Recipe

FLAGS = flags.FlagValues()
flags.DEFINE_multi_string("data", None, "Records, class folders or a label table. Repeat it for further sets.", FLAGS)
flags.DEFINE_string("run", None, "The folder to write the model to.", FLAGS)
flags.DEFINE_bool("overwrite", False, "Replace the model in that folder.", FLAGS)
flags.DEFINE_string("backbone", Recipe.backbone, f"{', '.join(registry.BACKBONES)}, or module:function.", FLAGS)
flags.DEFINE_bool("pretrained", True, "Start from random weights, and train them all.", FLAGS)
flags.DEFINE_string(
    "weights", None, "Other weights for the backbone: a hub name, a folder or a safetensors file.", FLAGS
)
flags.DEFINE_integer("image_size", None, "The side of the network's input; else 224.", 32, images.WORKING_SIDE, FLAGS)
flags.DEFINE_list("branches", list(Recipe.branches), "A4Net's attribute branches; empty for none.", FLAGS)
flags.DEFINE_bool("fine_tune", False, "Train the backbone too, on random crops and flips.", FLAGS)
flags.DEFINE_string("probe", None, "Train only a new linear layer on this model's frozen, fused features.", FLAGS)
flags.DEFINE_integer(
    "epochs", None, "Passes over the data; else 15 or more frozen, 10 fine-tuned, 30 probed.", 1, flag_values=FLAGS
)
flags.DEFINE_integer(
    "batch_size", None, "Pictures in an update; else 256 frozen, 32 fine-tuned, 80 probed.", 1, flag_values=FLAGS
)
flags.DEFINE_integer(
    "accumulate", 1, "Split each batch into this many parts, to fit a small GPU.", 1, flag_values=FLAGS
)
flags.DEFINE_float(
    "learning_rate", None, "AdamW's rate; else 1e-3 frozen, 1e-4 fine-tuned, 2e-3 probed.", 0, flag_values=FLAGS
)
flags.DEFINE_enum("schedule", Recipe.schedule, SCHEDULES, "How the rate changes.", FLAGS)
flags.DEFINE_float("weight_decay", Recipe.weight_decay, "AdamW's decay.", 0, flag_values=FLAGS)
flags.DEFINE_float(
    "min_crop_area", Recipe.min_crop_area, "The least share of a picture in a random crop.", 0.01, 1, FLAGS
)
flags.DEFINE_enum("precision", Recipe.precision, PRECISIONS, "For fine-tuning; auto is mixed_float16 on a GPU.", FLAGS)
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
    if plugins.is_plugin(recipe.backbone):
        plugins.allow_working_folder()
    if recipe.trains_trunk or recipe.backbone != registry.DEFAULT:
        framework.load_for_backbones()
    sets = [records.open_or_prepare(Path(data), options) for data in FLAGS.data]

    from emotion_tf.training import trainer

    trainer.train(sets, run, recipe)
    print(f"Saved the model in {run}")


if __name__ == "__main__":
    command.run(main, FLAGS, __doc__)
