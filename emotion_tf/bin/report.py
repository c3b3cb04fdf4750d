"""Turns scores into one HTML file to send to a colleague: charts, timelines and a gallery, with the pictures inside.

emotion-tf predict photos/ --people --output=scores.jsonl
emotion-tf report scores.jsonl --output=report.html
"""

from typing import Any

from absl import flags

from emotion_tf.bin import command, shared_flags
from emotion_tf.drawing.report import report
from emotion_tf.errors import EmotionError
from emotion_tf.system import parallel

FLAGS = flags.FlagValues()
flags.DEFINE_string("output", None, "The .html file to write.", FLAGS)
flags.DEFINE_bool("overwrite", False, "Replace an output that exists.", FLAGS)
flags.DEFINE_string("pictures", None, "The folder that the pictures have moved to since they were scored.", FLAGS)
flags.DEFINE_string("title", None, "The report's heading; else it is named after the pictures' folder.", FLAGS)
flags.DEFINE_list("rating_scale", None, "The scale that the ratings are on, as in 1,10, to put them in words.", FLAGS)
shared_flags.define_threads(FLAGS)


def main(paths: list[str]) -> None:
    if not paths:
        raise EmotionError("expected a file of scores, as in: emotion-tf report scores.jsonl --output=report.html")
    shared_flags.require(FLAGS, "output")
    parallel.limit(FLAGS.threads)
    options: dict[str, Any] = {name: FLAGS[name].value for name in ("pictures", "title", "rating_scale", "overwrite")}
    written = report(paths, FLAGS.output, **options)
    print(f"Wrote {written} ({written.stat().st_size / 1e6:.1f} MB)")


if __name__ == "__main__":
    command.run(main, FLAGS, __doc__, takes_paths=True)
