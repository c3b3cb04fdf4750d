"""Finds the labels that are likeliest to be wrong, and says how well a model can learn the rest.

  emotion-tf audit --data=my_folder --output=audit.html
  emotion-tf audit --data=labels.csv --output=audit.csv

Every picture, of every split, is judged by a model that never saw it.
"""

from absl import flags

from emotion_tf.api.audit import audit
from emotion_tf.bin import command, shared_flags, source_flags

FLAGS = flags.FlagValues()
flags.DEFINE_string("data", None, "A folder of records, class folders or a label table.", FLAGS)
flags.DEFINE_string("output", None, "A .csv file for every label, or an .html file that shows the pictures.", FLAGS)
flags.DEFINE_bool("overwrite", False, "Replace the output if it exists.", FLAGS)
flags.DEFINE_list("targets", [], "The label columns to audit; else those that `train` would learn.", FLAGS)
flags.DEFINE_string(
    "adviser", "auto", "A model that helps to rank; auto is the shipped picture or people, and empty is none.", FLAGS
)
shared_flags.define_engine(FLAGS)
source_flags.define_source(FLAGS)


def main(_: list[str]) -> None:
    from emotion_tf.evaluation import reports

    shared_flags.require(FLAGS, "data")
    report = audit(**FLAGS.flag_values_dict())
    print(reports.describe_audit(report), reports.describe_doubts(report), sep="\n\n")
    print(f"\nWrote {FLAGS.output}" if FLAGS.output else "\n--output=audit.html shows more, with the pictures.")


if __name__ == "__main__":
    command.run(main, FLAGS, __doc__)
