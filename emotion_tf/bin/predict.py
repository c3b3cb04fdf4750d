"""Reads the emotion in pictures, and in folders at any depth.

  emotion-tf predict photos/
  emotion-tf predict photos/ --output=scores.csv
  emotion-tf predict room.jpg --labels=cozy,eerie
  emotion-tf predict photos/ --explain --draw=heat_maps

Exit status: 0, or 1 if some pictures could not be read, or 2 if nothing could be done.
"""

import collections
import sys
from pathlib import Path

from absl import flags

from emotion_tf import files, progress
from emotion_tf.bin import command, shared_flags
from emotion_tf.errors import EmotionError
from emotion_tf.inference import drawing, predictor, writers

FLAGS = flags.FlagValues()
flags.DEFINE_string("output", None, "A .jsonl or .csv file, or - for JSON lines on stdout. Else a table.", FLAGS)
flags.DEFINE_bool("overwrite", False, "Replace an output or drawings that exist.", FLAGS)
flags.DEFINE_list("labels", None, "Words to score against each other, in place of the model's classes.", FLAGS)
flags.DEFINE_string("draw", None, "A folder to draw each picture and its answer in, mirroring the input's.", FLAGS)
flags.DEFINE_bool("explain", False, "Add Grad-CAM heat maps to the drawings.", FLAGS)
shared_flags.define_model(FLAGS)


def main(paths: list[str]) -> int:
    if not paths:
        raise EmotionError("expected pictures or folders, as in: emotion-tf predict photos/")
    if FLAGS.explain and not FLAGS.draw:
        raise EmotionError("--explain draws heat maps: name a folder for them with --draw=DIR")
    writers.check_output(FLAGS.output, FLAGS.overwrite)
    skipped: collections.Counter[str] = collections.Counter()
    pictures = list(map(str, predictor.expand(paths, skipped)))
    if not pictures:
        raise EmotionError(f"no pictures in {', '.join(paths)}; skipped {skipped[files.OTHER_FILE]} other files")
    drawings = drawing.destinations(Path(FLAGS.draw), paths, pictures, FLAGS.overwrite) if FLAGS.draw else {}

    model = predictor.load(FLAGS.model, FLAGS.engine)
    artist = drawing.Artist(model, FLAGS.explain, FLAGS.labels)
    predictions, failed = model.stream(pictures, FLAGS.labels), 0
    rows_on_screen = FLAGS.output in (None, writers.STDOUT) and sys.stdout.isatty()
    with (
        writers.open_writer(FLAGS.output, FLAGS.overwrite, model.manifest, FLAGS.labels) as write,
        progress.bar("Predicting", len(pictures), hidden=rows_on_screen) as bar,
    ):
        for path, prediction in zip(pictures, predictions, strict=True):
            write(prediction)
            if drawings and not prediction.error:
                artist.save(path, prediction, drawings[path])
            failed += bool(prediction.error)
            bar.update()
    if failed or skipped:
        counts = (len(pictures) - failed, failed, skipped[files.OTHER_FILE])
        progress.log.info("%d scored, %d failed, %d other files skipped", *counts)
    return command.SOME_FAILED if failed else 0


if __name__ == "__main__":
    command.run(main, FLAGS, __doc__, takes_paths=True)
