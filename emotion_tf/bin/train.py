"""Trains a model on labelled pictures.

  emotion-tf train --data=my_folder --run=out
  emotion-tf train --flagfile=a4net_emoset --data=EmoSet-118K --run=a4net
  emotion-tf train --data=moods.csv --data=ratings.csv --run=out
  emotion-tf train --flagfile=mbn_emotic --data=EMOTIC --run=mbn

By default the trunk is frozen, its features are cached, and only a head is trained: A4Net's, or MBN's
for data with a box for each person. The same command resumes a run that was stopped.
"""

from absl import flags

from emotion_tf import manifest
from emotion_tf.api.train import train
from emotion_tf.backbones import registry
from emotion_tf.bin import command, shared_flags, source_flags
from emotion_tf.training.recipe import CLASS_WEIGHTS, FUSIONS, OPTIMIZERS, PRECISIONS, SCHEDULES, TASKS, Recipe
from emotion_tf.training.workspace import STRATEGIES, Workspace

FLAGS = flags.FlagValues()
flags.DEFINE_multi_string("data", None, "Records, class folders or a label table. Repeat it for further sets.", FLAGS)
flags.DEFINE_string("run", None, "The folder to write the model to.", FLAGS)
flags.DEFINE_bool(
    "overwrite", False, "Start afresh, and replace the model or the unfinished run in that folder.", FLAGS
)
flags.DEFINE_enum("task", "auto", TASKS, "The way of training; auto follows from the data and the other flags.", FLAGS)
flags.DEFINE_string("backbone", Recipe.backbone, f"{', '.join(registry.BACKBONES)}, or module:function.", FLAGS)
flags.DEFINE_bool("pretrained", True, "Start from random weights, and train them all.", FLAGS)
flags.DEFINE_string("weights", None, "Other weights for the backbone: a hub name, a folder or a file.", FLAGS)
flags.DEFINE_integer("image_size", None, "The side of the network's input; else 224.", flag_values=FLAGS)
flags.DEFINE_bool("faces", False, "The pictures are face crops: the model sees them in grey, at 48 pixels.", FLAGS)
flags.DEFINE_list("targets", [], "The data's targets to learn; else all but EMOTIC's gender and age.", FLAGS)
flags.DEFINE_list("branches", list(Recipe.branches), "A4Net's attribute branches; empty for none.", FLAGS)
flags.DEFINE_bool(
    "hidden_layer", False, "Give a frozen backbone's head a dense branch that learns no attribute.", FLAGS
)
flags.DEFINE_bool("fine_tune", False, "Train the backbone too, on random crops and flips.", FLAGS)
flags.DEFINE_string("probe", None, "Train only a new linear layer on this model's frozen, fused features.", FLAGS)
flags.DEFINE_integer(
    "epochs", None, "Passes over the data; else 15 or more frozen, 10 fine-tuned, 30 probed.", flag_values=FLAGS
)
flags.DEFINE_integer(
    "batch_size", None, "Pictures in an update; else 256 frozen, 32 fine-tuned, 80 probed.", flag_values=FLAGS
)
flags.DEFINE_integer("accumulate", 1, "Split each batch into this many parts, to fit a small GPU.", flag_values=FLAGS)
flags.DEFINE_float(
    "learning_rate", None, "The rate at the start; else 1e-3 frozen, 1e-4 fine-tuned, 2e-3 probed.", flag_values=FLAGS
)
flags.DEFINE_enum("optimizer", Recipe.optimizer, OPTIMIZERS, "sgd has a momentum of 0.9.", FLAGS)
flags.DEFINE_integer(
    "step_epochs", Recipe.step_epochs, "The step schedule divides the rate by ten after this many.", flag_values=FLAGS
)
flags.DEFINE_enum("schedule", Recipe.schedule, SCHEDULES, "How the rate changes.", FLAGS)
flags.DEFINE_float("weight_decay", Recipe.weight_decay, "AdamW's decay, or the others' L2 cost.", flag_values=FLAGS)
flags.DEFINE_float(
    "min_crop_area", Recipe.min_crop_area, "The least share of a picture in a random crop.", flag_values=FLAGS
)
flags.DEFINE_float("dropout", None, "One rate for every dropout layer; else each has its own.", flag_values=FLAGS)
flags.DEFINE_enum("precision", Recipe.precision, PRECISIONS, "For fine-tuning; auto is mixed_float16 on a GPU.", FLAGS)
flags.DEFINE_list(
    "loss_weights", None, "Fixed weights for brightness, colorfulness, scene and expression; else learned.", FLAGS
)
flags.DEFINE_integer("seed", Recipe.seed, "Seeds the weights, dropout and the order of pictures.", flag_values=FLAGS)
flags.DEFINE_list("class_mix", None, "NAME:SHARE,... of the classes in use, if that is not val's mix.", FLAGS)
flags.DEFINE_string("terms", "", "Terms of use, to store with the model.", FLAGS)

for _view in manifest.PERSON_VIEWS:
    flags.DEFINE_string(
        _view,
        None,
        f"MBN's {_view} branch: a backbone, a run, or empty; else --backbone, or for an adapted head's face, `face`.",
        FLAGS,
    )
flags.DEFINE_string("context_weights", None, "Like --weights, for the context: Places365's .pth.tar, say.", FLAGS)
flags.DEFINE_string("body_weights", None, "Like --weights, for the body.", FLAGS)
flags.DEFINE_integer("body_size", None, "The body crop's side; else 128, if the backbone allows.", flag_values=FLAGS)
flags.DEFINE_list("train_branches", [], "Those of context, body and face to train; the rest are frozen.", FLAGS)
flags.DEFINE_enum("fusion", "auto", FUSIONS, "MBN's head and losses; auto is adapted if all is frozen.", FLAGS)
flags.DEFINE_enum("class_weights", Recipe.class_weights, CLASS_WEIGHTS, "The p of the published loss.", FLAGS)
flags.DEFINE_float(
    "margin", Recipe.margin, "The error in a rating that the published loss forgives.", flag_values=FLAGS
)
flags.DEFINE_string("label_table", None, "An EMOTIC table whose statistics the adapted head borrows.", FLAGS)
flags.DEFINE_integer(
    "stand_out",
    None,
    "Name at most this many of a person's classes, and none that most people have.",
    flag_values=FLAGS,
)

flags.DEFINE_enum("strategy", "auto", STRATEGIES, "auto follows TF_CONFIG, else takes every GPU.", FLAGS)
flags.DEFINE_integer("cpu_devices", 1, "Mirror over this many logical CPUs, to try it without GPUs.", flag_values=FLAGS)
flags.DEFINE_float(
    "checkpoint_seconds", Workspace.checkpoint_seconds, "The longest time between checkpoints.", flag_values=FLAGS
)
flags.DEFINE_integer(
    "samples", Workspace.samples, "Held-out pictures to draw, with heat maps, for TensorBoard.", flag_values=FLAGS
)
flags.DEFINE_bool("profile", False, "Trace ten steps for TensorBoard's profiler.", FLAGS)
shared_flags.define_engine(FLAGS)
source_flags.define_source(FLAGS)


def main(_: list[str]) -> None:
    shared_flags.require(FLAGS, "data", "run")
    train(**FLAGS.flag_values_dict())


if __name__ == "__main__":
    command.run(main, FLAGS, __doc__)
