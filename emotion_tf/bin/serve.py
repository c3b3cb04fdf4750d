"""Serves a model over HTTP: TensorFlow Serving's REST API, plain uploads, and a page to drop photos and videos on.

  emotion-tf serve --port=8501
  curl --data-binary @photo.jpg 'http://localhost:8501/predict?people=true'

It needs the extra `serve`: pip install 'emotion-tf[serve]'.
"""

from pathlib import Path

from absl import flags

from emotion_tf.bin import command, shared_flags
from emotion_tf.errors import EmotionError
from emotion_tf.inference import predictor
from emotion_tf.serving.limits import Limits
from emotion_tf.system import parallel

FLAGS = flags.FlagValues()
flags.DEFINE_string(
    "host", "127.0.0.1", "The address to listen on. There is no login, so think before widening it.", FLAGS
)
flags.DEFINE_integer("port", 8501, "The port; 0 takes any that is free.", 0, 65535, FLAGS)
flags.DEFINE_string("name", None, "The model's name in /v1/models/NAME; else that of its folder.", FLAGS)
flags.DEFINE_list("allow_hosts", [], "Names that requests may call the server by, beside localhost; * for any.", FLAGS)
flags.DEFINE_list(
    "allow_origins", [], "Other sites whose pages may call it, as in https://example.org; * for any.", FLAGS
)
flags.DEFINE_integer("max_megabytes", Limits.max_megabytes, "The largest request body.", 1, flag_values=FLAGS)
flags.DEFINE_integer("max_megapixels", Limits.max_megapixels, "The largest picture.", 1, 250, FLAGS)
flags.DEFINE_integer("max_frames", Limits.max_frames, "The most video frames in a request.", 1, flag_values=FLAGS)
flags.DEFINE_integer("queue", Limits.queue, "The requests to hold at once; further ones get 429.", 1, flag_values=FLAGS)
shared_flags.define_threads(FLAGS)
shared_flags.define_model(FLAGS)


def main(_: list[str]) -> None:
    try:
        from emotion_tf.serving import server, visitors
    except ModuleNotFoundError as error:
        raise EmotionError(f"serving needs {error.name}: pip install 'emotion-tf[serve]'") from error
    parallel.limit(FLAGS.threads)
    with server.listen(FLAGS.host, FLAGS.port) as listener:
        allowed = visitors.Visitors.of(listener.getsockname()[0], FLAGS.allow_hosts, FLAGS.allow_origins)
        model, name = (
            predictor.load(FLAGS.model, FLAGS.engine, FLAGS.fast),
            FLAGS.name or Path(FLAGS.model).resolve().name,
        )
        server.run(server.Service(model, name, shared_flags.from_flags(Limits, FLAGS), allowed), listener)


if __name__ == "__main__":
    command.run(main, FLAGS, __doc__)
