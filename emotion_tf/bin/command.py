"""What the binaries share: flagfiles by name, help, logging, and errors without tracebacks."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Callable

from absl import app, flags
from absl import logging as absl_logging

from emotion_tf.api import flagfiles
from emotion_tf.errors import EmotionError
from emotion_tf.system import framework
from emotion_tf.system.progress import log

_PATH_FLAGS = (
    *("data", "model", "draw", "output", "probe", "records", "run", "source", "boxes", "files", "contact_sheet"),
    *("context", "body", "face", "label_table", "pictures", "rows", "adviser"),
)
SOME_FAILED, REFUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def run(
    main: Callable[[list[str]], int | None], values: flags.FlagValues, usage: str, takes_paths: bool = False
) -> None:
    """Parses the command line into `values`, and exits with the status of `main(paths)`."""

    def parse(argv: list[str]) -> list[str]:
        if {"-h", "--help", "--helpfull", "--helpshort"} & set(argv):
            print(_help(values, usage))
            sys.exit(0)
        flags.FLAGS(argv[:1])
        paths = values(_with_installed_flagfiles(argv))[1:]
        _expand_home(values)
        if paths and not takes_paths:
            raise EmotionError(f"expected only flags, as in --name=value; got {paths[0]!r}")
        _quiet_frameworks()
        return paths

    framework.configure()
    try:
        app.run(main, flags_parser=parse)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it again at exit.
        sys.exit(PIPE_CLOSED)
    except (EmotionError, flags.Error, OSError) as error:
        print(f"emotion-tf: {error}", file=sys.stderr)
        sys.exit(REFUSED)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def _help(values: flags.FlagValues, usage: str) -> str:
    lines = [usage, "flags:", "  --flagfile: Read flags from a file, or from an installed one by name."]
    for name in values:
        flag = values[name]
        default = f" (default: {str(flag.default_as_str)[1:-1]})" if flag.default else ""
        spelling = f"--no{name}" if flag.boolean and flag.default else f"--{name}"
        text = f"{spelling}: {flag.help}{'' if flag.boolean else default}"
        lines.append(flags.text_wrap(" ".join(text.split()), 100, indent="      ", firstline_indent="  "))
    return "\n".join(lines)


def _with_installed_flagfiles(argv: list[str]) -> list[str]:
    resolved, arguments = [], iter(argv)
    for argument in arguments:
        flag, equals, name = argument.partition("=")
        if flag in ("--flagfile", "-flagfile"):
            argument = f"--flagfile={flagfiles.locate(name if equals else next(arguments, ''))}"
        resolved.append(argument)
    return resolved


def _expand_home(values: flags.FlagValues) -> None:
    # Shells leave the tilde of --run=~/out alone.
    for flag in (values[name] for name in values if name in _PATH_FLAGS):
        if flag.value:
            flag.value = (
                [*map(os.path.expanduser, flag.value)]
                if isinstance(flag.value, list)
                else os.path.expanduser(flag.value)
            )


def _quiet_frameworks() -> None:
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    absl_logging.set_verbosity(absl_logging.ERROR)
    for name in ("tensorflow", "PIL", "matplotlib"):
        logging.getLogger(name).disabled = True
    log.setLevel(logging.INFO)
    log.handlers = [logging.StreamHandler()]
    log.propagate = False
