"""Turns labelled pictures into sharded TFRecords.

emotion-tf prepare --dataset=folders --source=my_folder --records=records/mine
emotion-tf prepare --dataset=table --source=labels.csv --records=records/mine --group_column=shoot
"""

from pathlib import Path

from absl import flags

from emotion_tf.bin import command, shared_flags
from emotion_tf.data import records
from emotion_tf.tfrecords import layouts

FLAGS = flags.FlagValues()
flags.DEFINE_enum(
    "dataset", None, layouts.READERS, "The source's layout; else folders for a folder, table for a file.", FLAGS
)
flags.DEFINE_string("source", None, "The folder or table to read.", FLAGS)
flags.DEFINE_string("records", None, "The folder to write.", FLAGS)
flags.DEFINE_bool("overwrite", False, "Replace records that are already there.", FLAGS)
shared_flags.define_source(FLAGS)


def main(_: list[str]) -> None:
    shared_flags.require(FLAGS, "source", "records")
    source, options = Path(FLAGS.source), shared_flags.source_options(FLAGS)
    layout = FLAGS.dataset or layouts.layout_of(source)
    print(records.prepare(layout, source, Path(FLAGS.records), options, FLAGS.overwrite).describe())


if __name__ == "__main__":
    command.run(main, FLAGS, __doc__)
