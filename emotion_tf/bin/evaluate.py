"""Scores a model on held-out labelled pictures.

  emotion-tf evaluate --data=my_folder --model=out --output=report.json

It scores the data's own test split, else its own val split, else every picture that the model never saw.
"""

from pathlib import Path

from absl import flags

from emotion_tf.bin import command, shared_flags, source_flags
from emotion_tf.data import records
from emotion_tf.models.stored import ModelFolder

FLAGS = flags.FlagValues()
flags.DEFINE_string("data", None, "A folder of records, class folders or a label table.", FLAGS)
flags.DEFINE_string("split", None, "Score this split whole: train, val, test or all.", FLAGS)
flags.DEFINE_string("output", None, "A JSON report to write, with a picture of the confusion matrix beside it.", FLAGS)
flags.DEFINE_bool("overwrite", False, "Replace the report if it exists.", FLAGS)
shared_flags.define_model(FLAGS)
source_flags.define_source(FLAGS)


def main(_: list[str]) -> None:
    from emotion_tf.evaluation import reports, scoring

    shared_flags.require(FLAGS, "data")
    output = FLAGS.output and Path(FLAGS.output)
    if output:
        reports.check_output(output, FLAGS.overwrite)
    model = ModelFolder.open(FLAGS.model)
    data = records.open_or_prepare(FLAGS.data, source_flags.source_options(FLAGS))
    report = scoring.evaluate(model, data, FLAGS.split, FLAGS.engine)
    if output:
        reports.save(report, output)
    print(reports.describe(report))


if __name__ == "__main__":
    command.run(main, FLAGS, __doc__)
