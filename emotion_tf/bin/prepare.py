"""Turns labelled pictures into sharded TFRecords.

emotion-tf prepare --dataset=folders --source=my_folder --records=records/mine
emotion-tf prepare --dataset=table --source=labels.csv --records=records/mine --group_column=shoot
emotion-tf prepare --dataset=emotic --source=EMOTIC --records=records/emotic --contact_sheet=check.jpg
"""

from pathlib import Path

from absl import flags

from emotion_tf.bin import command, shared_flags, source_flags
from emotion_tf.data import contact_sheet, preparing
from emotion_tf.errors import EmotionError
from emotion_tf.tfrecords import layouts

FLAGS = flags.FlagValues()
flags.DEFINE_enum("dataset", None, layouts.READERS, "The source's layout; else it is told from the contents.", FLAGS)
flags.DEFINE_string("source", None, "The folder or table to read.", FLAGS)
flags.DEFINE_string("records", None, "The folder to write.", FLAGS)
flags.DEFINE_string("contact_sheet", None, "A .jpg or .png to draw the first rows in, with boxes and crops.", FLAGS)
flags.DEFINE_bool("overwrite", False, "Replace records, or a sheet, that are already there.", FLAGS)
source_flags.define_reading(FLAGS)


def main(_: list[str]) -> None:
    shared_flags.require(FLAGS, "source", "records")
    source, options = Path(FLAGS.source), source_flags.source_options(FLAGS)
    layout = FLAGS.dataset or layouts.layout_of(source)
    if FLAGS.contact_sheet and Path(FLAGS.contact_sheet).exists() and not FLAGS.overwrite:
        raise EmotionError(f"{FLAGS.contact_sheet} already exists: --overwrite replaces it")
    made = preparing.prepare(layout, source, Path(FLAGS.records), options, FLAGS.overwrite)
    print(made.describe())
    if FLAGS.contact_sheet:
        contact_sheet.draw(made, Path(FLAGS.contact_sheet))


if __name__ == "__main__":
    command.run(main, FLAGS, __doc__)
