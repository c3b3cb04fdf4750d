"""Scores a model on held-out labelled pictures.

  emotion-tf evaluate --data=my_folder --model=out --output=report.json --rows=rows.csv

It scores the data's own test split, else its own val split, else every picture that the model never saw.
"""

from absl import flags

from emotion_tf.api.evaluate import evaluate
from emotion_tf.bin import command, shared_flags, source_flags

FLAGS = flags.FlagValues()
flags.DEFINE_string("data", None, "A folder of records, class folders or a label table.", FLAGS)
flags.DEFINE_string("split", None, "Score this split whole: train, val, test or all.", FLAGS)
flags.DEFINE_string("output", None, "A JSON report to write, with a picture of the confusion matrix beside it.", FLAGS)
flags.DEFINE_string("rows", None, "A CSV file to write, with each picture's path, label, answer and scores.", FLAGS)
flags.DEFINE_bool("overwrite", False, "Replace the report and the rows if they exist.", FLAGS)
shared_flags.define_model(FLAGS)
source_flags.define_source(FLAGS)


def main(_: list[str]) -> None:
    from emotion_tf.evaluation import reports

    shared_flags.require(FLAGS, "data")
    print(reports.describe(evaluate(**FLAGS.flag_values_dict())))


if __name__ == "__main__":
    command.run(main, FLAGS, __doc__)
