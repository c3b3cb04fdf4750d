"""Progress bars and notes, on stderr so that stdout holds results alone."""

import logging
import sys

from tqdm import tqdm

log = logging.getLogger("emotion_tf")


def bar(description: str, total: int | None, unit: str = " pictures", hidden: bool = False) -> tqdm:
    """A bar that appears only once the work has proved long, and seldom redraws in a log file."""
    terminal = sys.stderr.isatty()
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        unit_scale=unit == "B",
        delay=1 if terminal else 10,
        mininterval=0.1 if terminal else 10,
        leave=not terminal,
        disable=hidden,
    )
