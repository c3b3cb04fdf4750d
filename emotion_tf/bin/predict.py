"""Reads the emotion in pictures, and in folders at any depth.

  emotion-tf predict photos/
  emotion-tf predict photos/ --output=scores.csv
  emotion-tf predict room.jpg --labels=cozy,eerie

Exit status: 0, or 1 if some pictures could not be read, or 2 if nothing could be done.
"""

import collections
import sys

from absl import flags

from emotion_tf import files, progress
from emotion_tf.bin import command, shared_flags
from emotion_tf.errors import EmotionError
from emotion_tf.inference import predictor, writers

FLAGS = flags.FlagValues()
flags.DEFINE_string("output", None, "A .jsonl or .csv file, or - for JSON lines on stdout. Else a table.", FLAGS)
flags.DEFINE_bool("overwrite", False, "Replace the output if it exists.", FLAGS)
flags.DEFINE_list("labels", None, "Words to score against each other, in place of the model's classes.", FLAGS)
shared_flags.define_model(FLAGS)


def main(paths: list[str]) -> int:
    if not paths:
        raise EmotionError("expected pictures or folders, as in: emotion-tf predict photos/")
    writers.check_output(FLAGS.output, FLAGS.overwrite)
    skipped: collections.Counter[str] = collections.Counter()
    pictures = list(predictor.expand(paths, skipped))
    if not pictures:
        raise EmotionError(f"no pictures in {', '.join(paths)}; skipped {skipped[files.OTHER_FILE]} other files")

    model = predictor.load(FLAGS.model, FLAGS.engine)
    predictions, failed = model.stream(pictures, FLAGS.labels), 0
    rows_on_screen = FLAGS.output in (None, writers.STDOUT) and sys.stdout.isatty()
    with (
        writers.open_writer(FLAGS.output, FLAGS.overwrite, model.manifest, FLAGS.labels) as write,
        progress.bar("Predicting", len(pictures), hidden=rows_on_screen) as bar,
    ):
        for prediction in predictions:
            write(prediction)
            failed += bool(prediction.error)
            bar.update()
    if failed or skipped:
        counts = (len(pictures) - failed, failed, skipped[files.OTHER_FILE])
        progress.log.info("%d scored, %d failed, %d other files skipped", *counts)
    return command.SOME_FAILED if failed else 0


if __name__ == "__main__":
    command.run(main, FLAGS, __doc__, takes_paths=True)
