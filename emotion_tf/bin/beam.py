"""Scores files, folders and patterns on an Apache Beam runner, into sharded JSON lines.

  emotion-tf beam photos/ --output=scores/part
  emotion-tf beam 'gs://bucket/**.jpg' --output=gs://bucket/scores/part --runner=DataflowRunner --project=...

Any other --name=value is an option of Beam's. Without --runner, the job runs on this machine.
Exit status: 0, or 1 if some files could not be read, or 2 if the job failed.
"""

import functools
import importlib.util
import sys

from absl import flags

from emotion_tf.bin import command, shared_flags
from emotion_tf.errors import EmotionError

FLAGS = flags.FlagValues()
flags.DEFINE_string("output", None, "A folder, or the start of the shards' names: PREFIX-00000-of-00008.jsonl.", FLAGS)
flags.DEFINE_bool("overwrite", False, "Replace the shards of an earlier job.", FLAGS)
flags.DEFINE_integer("shards", 0, "How many files to write; else the runner decides.", 0, None, FLAGS)
flags.DEFINE_string("files", None, "A list of paths, one a line, or a pattern of such lists.", FLAGS)
flags.DEFINE_bool("people", False, "Read each person too, as `predict` does.", FLAGS)
flags.DEFINE_list("labels", None, "Your own words to score, as in `predict`.", FLAGS)
flags.DEFINE_list("rating_scale", None, "LOW,HIGH of the ratings, as in `predict`.", FLAGS)
flags.DEFINE_float("fps", None, "Frames to score a second; it lets in folders' and lists' videos.", flag_values=FLAGS)
shared_flags.define_threads(FLAGS)
shared_flags.define_model(FLAGS)


def main(beam_flags: tuple[str, ...], paths: list[str]) -> int:
    if not importlib.util.find_spec("apache_beam"):
        raise EmotionError("this needs Apache Beam: pip install 'emotion-tf[beam]'")
    shared_flags.require(FLAGS, "output")
    from emotion_tf.bulk import beam_pipeline

    order = shared_flags.from_flags(beam_pipeline.BeamOrder, FLAGS, paths=tuple(paths), beam_flags=beam_flags)
    return command.SOME_FAILED if beam_pipeline.score(order) else 0


def _is_beams(argument: str) -> bool:
    name = argument.removeprefix("--").partition("=")[0]
    ours = name in FLAGS or name.removeprefix("no") in FLAGS or name.startswith("help") or name in ("", "flagfile")
    return argument.startswith("--") and not ours


if __name__ == "__main__":
    theirs = tuple(filter(_is_beams, sys.argv))
    sys.argv = [argument for argument in sys.argv if argument not in theirs]
    command.run(functools.partial(main, theirs), FLAGS, __doc__, takes_paths=True)
