"""Serves a model over HTTP: TensorFlow Serving's REST API, plain uploads, and a page to drop photos on.

  emotion-tf serve --port=8501
  curl --data-binary @photo.jpg 'http://localhost:8501/predict?people=true'

It needs the extra `serve`: pip install 'emotion-tf[serve]'.
"""

from pathlib import Path

from absl import flags

from emotion_tf.bin import command, shared_flags
from emotion_tf.errors import EmotionError
from emotion_tf.inference import predictor
from emotion_tf.system import parallel

FLAGS = flags.FlagValues()
flags.DEFINE_string(
    "host", "127.0.0.1", "The address to listen on. There is no login, so think before widening it.", FLAGS
)
flags.DEFINE_integer("port", 8501, "The port; 0 takes any that is free.", 0, 65535, FLAGS)
flags.DEFINE_string("name", None, "The model's name in /v1/models/NAME; else that of its folder.", FLAGS)
flags.DEFINE_integer("max_megabytes", 32, "The largest request body.", 1, flag_values=FLAGS)
flags.DEFINE_integer("queue", 64, "The requests to hold at once; further ones get 429.", 1, flag_values=FLAGS)
shared_flags.define_threads(FLAGS)
shared_flags.define_model(FLAGS)


def main(_: list[str]) -> None:
    try:
        from emotion_tf.serving import server
    except ModuleNotFoundError as error:
        raise EmotionError(f"serving needs {error.name}: pip install 'emotion-tf[serve]'") from error
    parallel.limit(FLAGS.threads)
    with server.listen(FLAGS.host, FLAGS.port) as listener:
        model = predictor.load(FLAGS.model, FLAGS.engine)
        limits = server.Limits(FLAGS.max_megabytes << 20, FLAGS.queue)
        server.run(server.Service(model, FLAGS.name or Path(FLAGS.model).resolve().name, limits), listener)


if __name__ == "__main__":
    command.run(main, FLAGS, __doc__)
