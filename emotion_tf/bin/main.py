"""usage: emotion-tf COMMAND [flags]

  predict    read the emotion in pictures, videos and folders
  report     turn scores into one HTML file, with charts and a gallery
  prepare    turn labelled pictures into TFRecords
  train      train a model on your own labels
  audit      find the likeliest wrong labels
  evaluate   score a model on held-out labelled pictures
  export     write a SavedModel for TensorFlow Serving
  serve      serve a model over HTTP, with a page to try it on
  beam       score files on an Apache Beam runner
  download   fill the cache, for use offline

`emotion-tf COMMAND --help` shows a command's flags and an example."""

import runpy
import sys

import emotion_tf

COMMANDS = ("predict", "report", "prepare", "train", "audit", "evaluate", "export", "serve", "beam", "download")


def main() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else ""
    if name in COMMANDS:
        del sys.argv[1]
        runpy.run_module(f"emotion_tf.bin.{name}", run_name="__main__")
    elif name in ("-h", "--help", "help"):
        print(__doc__)
    elif name == "--version":
        print(emotion_tf.__version__)
    else:
        print(f"emotion-tf: no command {name!r}\n\n{__doc__}" if name else __doc__, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
