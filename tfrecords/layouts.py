"""Every source layout by name."""

import dataclasses
import re
from collections.abc import Callable
from pathlib import Path

from emotion_tf.errors import EmotionError
from emotion_tf.tfrecords import emoset, emotic, fer2013, folders, table, table_files, transfer_sets
from emotion_tf.tfrecords.listing import Listing
from emotion_tf.tfrecords.options import SourceOptions

READERS: dict[str, Callable[[Path, SourceOptions], Listing]] = {
    "emoset": lambda source, _: emoset.read(source),
    "emotic": lambda source, _: emotic.read(source),
    "fer2013": lambda source, _: fer2013.read(source),
    "unbiasedemo": lambda source, _: transfer_sets.read_unbiasedemo(source),
    "se30k8": lambda source, options: transfer_sets.read_se30k8(source, options.table),
    "folders": lambda source, _: folders.read(source),
    "table": lambda source, options: table.read(source, options.table),
}


def layout_of(source: Path) -> str:
    """The layout that a source's contents point to."""
    if emotic.looks_like(source):
        return "emotic"
    if fer2013.looks_like(source):
        return "fer2013"
    if not source.is_dir() or table_files.looks_like(source):
        return "table"
    if emoset.looks_like(source):
        return "emoset"
    return (
        "unbiasedemo" if all((source / "images" / name).is_dir() for name in transfer_sets.UNBIASEDEMO) else "folders"
    )


def read(layout: str, source: Path, options: SourceOptions) -> Listing:
    if layout not in READERS:
        raise EmotionError(f"expected one of the data sets {', '.join(READERS)}; got {layout!r}")
    if not source.exists():
        raise EmotionError(f"{source} does not exist")
    listing = READERS[layout](source, options)
    return _grouped(listing, options.group_pattern) if options.group_pattern else listing


def _grouped(listing: Listing, pattern: str) -> Listing:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise EmotionError(f"the group pattern {pattern!r} is not a regular expression: {error}") from error
    examples = [
        dataclasses.replace(example, group=match.group()) if (match := expression.search(example.path)) else example
        for example in listing.examples
    ]
    groups = {example.group for example in examples} - {None}
    note = f"{len(groups)} groups by the pattern {pattern}"
    return dataclasses.replace(listing, examples=examples, notes=[*listing.notes, note])
