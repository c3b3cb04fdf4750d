"""Finds the picture that a table's cell means, however its name was written."""

import collections
import functools
import os
import re
import unicodedata
import urllib.parse
from pathlib import Path

from emotion_tf.errors import EmotionError
from emotion_tf.media import files
from emotion_tf.tfrecords import splits
from emotion_tf.tfrecords.folders import SYSTEM_FOLDERS

Parts = tuple[str, ...]

# Label Studio puts this before the name of a file that is uploaded to it.
_UPLOAD_PREFIX = re.compile(r"(?<=/)[0-9a-f]{8}-(?=[^/]+$)")


def has_picture_suffix(cell: str) -> bool:
    return cell.lower().partition("?" if "://" in cell else "\0")[0].endswith(files.PICTURE_SUFFIXES)


class Finder:
    """Paths are relative to `root`. The folders below it are searched only once some name is not a path."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise EmotionError(f"expected --pictures to be a folder; {root} is not one")
        self.root = root
        self.found_by_name = 0
        self._first_names: dict[str, str] = {}

    def is_path(self, cell: str) -> bool:
        return has_picture_suffix(cell) or os.path.isfile(os.path.join(self.root, cell))

    def fits(self, cell: str) -> bool:
        return bool(self._candidates(cell))

    def find(self, cell: str, split: str | None = None) -> str | None:
        """The one picture that fits. Among several of one name, that in a folder of `split` is meant."""
        typed = (cell, cell.replace("\\", "/"))
        if not (path := next((path for path in typed if os.path.isfile(os.path.join(self.root, path))), None)):
            fitting = self._candidates(cell)
            if len(fitting) > 1 and split:
                fitting = [path for path in fitting if split in map(splits.split_in, path.split("/")[:-1])] or fitting
            if len(fitting) > 1:
                raise EmotionError(
                    f"{cell!r} fits {len(fitting)} pictures under {self.root}, such as {fitting[0]} and {fitting[1]}. "
                    "Write more of its path, or name their folder with --pictures"
                )
            if not fitting:
                return None
            path = fitting[0]
            self.found_by_name += 1
        self._check_one_name(cell, path := Path(path).as_posix())
        return path

    def _check_one_name(self, cell: str, path: str) -> None:
        if (folder := _parts(cell)[-2:-1]) and _parts(first := self._first_names.setdefault(path, cell))[
            -2:-1
        ] != folder:
            raise EmotionError(f"{first!r} and {cell!r} both fit only {self.root / path}: one of them is missing")

    def _candidates(self, cell: str) -> list[str]:
        """The pictures whose paths end most like the cell."""
        names = [cell]
        if "://" in cell or cell.startswith("/data/"):
            address = urllib.parse.unquote(cell.partition("?d=")[2] or cell.partition("?")[0])
            names += [address, _UPLOAD_PREFIX.sub("", address)]
        for parts in map(_parts, names):
            # A name in a folder that is here cannot mean its namesake in another one.
            shortest = 2 if parts[-2:-1] in self._index[1] else 1
            for start in range(len(parts) - shortest + 1):
                if fitting := self._index[0].get(parts[start:]):
                    return fitting
        return []

    @functools.cached_property
    def _index(self) -> tuple[dict[Parts, list[str]], set[Parts]]:
        """The pictures by every ending of their paths, with and without the suffix; and their folders' names."""
        endings, folders = collections.defaultdict(list), set()
        for found in files.pictures_in(str(self.root), collections.Counter()):
            path = Path(found).relative_to(self.root)
            if not any(folder.startswith(SYSTEM_FOLDERS) for folder in path.parts[:-1]):
                for parts in {_parts(path.as_posix()), _parts(path.with_suffix("").as_posix())}:
                    folders.add(parts[-2:-1])
                    for start in range(len(parts)):
                        endings[parts[start:]].append(path.as_posix())
        return endings, folders - {()}


def _parts(path: str) -> Parts:
    """The form in which paths are compared: whatever their case, their slashes, or how accents are encoded."""
    plain = unicodedata.normalize("NFC", path).casefold().replace(" ", "_")
    return tuple(part for part in re.split(r"[\\/]", plain) if part not in ("", "."))
