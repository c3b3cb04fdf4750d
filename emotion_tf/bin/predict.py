"""Reads the emotion in pictures, videos, and folders at any depth.

  emotion-tf predict photos/ --output=scores.csv
  emotion-tf predict party.jpg --people --draw=drawn
  emotion-tf predict room.jpg --labels=cozy,eerie
  emotion-tf predict photos/ --explain --draw=heat_maps
  emotion-tf predict --files=list.txt --shard=0/8 --threads=2 --output=part0.jsonl --resume

Exit status: 0, or 1 if some files could not be read, or 2 if nothing could be done.
"""

from absl import flags

from emotion_tf.bin import command, shared_flags
from emotion_tf.bulk import order
from emotion_tf.system import parallel

FLAGS = flags.FlagValues()
flags.DEFINE_string("output", None, "A .jsonl or .csv file, or - for JSON lines on stdout. Else a table.", FLAGS)
flags.DEFINE_bool("overwrite", False, "Replace an output or drawings that exist.", FLAGS)
flags.DEFINE_bool("resume", False, "Go on with an output that a stopped job left; start it if there is none.", FLAGS)
flags.DEFINE_bool("people", False, "Find each person, and read what they appear to feel.", FLAGS)
flags.DEFINE_string(
    "boxes", None, 'People\'s boxes, in lines like {"path": "a.jpg", "boxes": [[x1, y1, x2, y2]]}.', FLAGS
)
flags.DEFINE_list("labels", None, "Words to score against each other, in place of the model's classes.", FLAGS)
flags.DEFINE_list("rating_scale", None, "LOW,HIGH: give valence, arousal and dominance on this scale.", FLAGS)
flags.DEFINE_float(
    "fps", None, "Frames to score in each second of video; else 1, and folders' videos are skipped.", flag_values=FLAGS
)
flags.DEFINE_string("draw", None, "A folder to draw each picture and its answer in, mirroring the input's.", FLAGS)
flags.DEFINE_bool("explain", False, "Add Grad-CAM heat maps to the drawings.", FLAGS)
flags.DEFINE_string("files", None, "A list of paths, one a line, that is read as it comes; - for stdin.", FLAGS)
flags.DEFINE_string("shard", None, "I/N, with I from 0: score only this job's share of the files.", FLAGS)
shared_flags.define_threads(FLAGS)
shared_flags.define_model(FLAGS)


def main(paths: list[str]) -> int:
    parallel.limit(FLAGS.threads)
    return command.SOME_FAILED if order.score(shared_flags.from_flags(order.Order, FLAGS, paths=tuple(paths))) else 0


if __name__ == "__main__":
    command.run(main, FLAGS, __doc__, takes_paths=True)
