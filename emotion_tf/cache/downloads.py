"""Pinned Hugging Face files, fetched into the cache."""

import contextlib
import dataclasses
import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from emotion_tf.cache.location import home
from emotion_tf.errors import EmotionError
from emotion_tf.system import atomic, progress

_CHUNK_BYTES = 1 << 20
_MAX_HEADER_BYTES = 100_000_000  # The safetensors format's own limit.
_FAILED = ".failed"

Header = dict[str, dict[str, Any]]


@dataclasses.dataclass(frozen=True)
class HubFile:
    """One file of a hub repository, pinned by revision and checksum.

    The product can do without an `optional` one, so a download that fails is not tried again until `forget_failures`.
    """

    repository: str
    revision: str
    name: str
    sha256: str
    optional: bool = dataclasses.field(default=False, kw_only=True)

    @property
    def url(self) -> str:
        return f"{_endpoint()}/{self.repository}/resolve/{self.revision}/{self.name}"

    @property
    def whole_path(self) -> Path:
        """Where a user puts the file to spare the download."""
        return home() / "models" / self.repository / self.name

    @property
    def download_path(self) -> Path:
        return self.whole_path

    def fetch(self) -> Path:
        """The checked file in the cache, downloaded first if it is not there."""
        for path in (self.whole_path, self.download_path):
            if path.exists():
                if self._digest(path) != self.sha256:
                    raise EmotionError(
                        f"{path} is damaged, or is not {self.url}: its checksum differs. "
                        "Delete it and run `emotion-tf download`."
                    )
                return path
        # A name such as model.safetensors may be any model's, so here only the checksum tells.
        for path in (home() / self.name, home() / "models" / self.name):
            if path.is_file() and self._digest(path) == self.sha256:
                return path
        with self.downloading(), atomic.locked(self.download_path, wait=True):
            if not self.download_path.exists():  # Else another process has just fetched it.
                _check_online()
                with self._once_if_optional():
                    self._download(partial := atomic.beside(self.download_path, "partial"))
                    if self._digest(partial) != self.sha256:
                        partial.unlink()
                        raise OSError("what came has the wrong checksum")
                partial.replace(self.download_path)
        return self.download_path

    @contextlib.contextmanager
    def downloading(self) -> Iterator[None]:
        """Turns a failure inside the block into advice on getting this file by hand."""
        try:
            yield
        except (OSError, ValueError) as error:
            raise EmotionError(
                f"{self.name} of {self.repository} is not in the cache, and downloading it "
                f"failed ({error}).\nRun `emotion-tf download` with a network, or fetch "
                f"{self.url} and put it at {self.whole_path}"
            ) from error

    @contextlib.contextmanager
    def _once_if_optional(self) -> Iterator[None]:
        note = self.whole_path.with_name(self.name + _FAILED)
        if self.optional and note.exists():
            raise OSError(f"on an earlier run: {note.read_text('utf-8')}")
        try:
            yield
        except OSError as error:
            if self.optional:
                note.write_text(str(error), "utf-8")
            raise

    def _digest(self, path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _download(self, partial: Path) -> None:
        from emotion_tf.cache import hub

        folder = partial.with_suffix(".incoming")
        try:
            hub.whole(_endpoint(), self.repository, self.revision, self.name, folder).replace(partial)
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@dataclasses.dataclass(frozen=True)
class HubTensors(HubFile):
    """The float32 tensors of a safetensors file whose names start with `prefix`.

    Only their bytes are downloaded. `sha256` covers those bytes alone, so it holds for the
    downloaded part and for the whole file.
    """

    prefix: str

    @property
    def download_path(self) -> Path:
        return self.whole_path.with_suffix(f".{self.prefix}.safetensors")

    def load(self) -> dict[str, np.ndarray]:
        """The tensors, mapped from disk, by their names after the prefix."""
        path = self.fetch()
        with path.open("rb") as file:
            tensors, start = self._read_header(file), file.tell()
        data = np.memmap(path, np.uint8, "r", offset=start)
        return {
            name.removeprefix(f"{self.prefix}."): data[slice(*entry["data_offsets"])]
            .view("<f4")
            .reshape(entry["shape"])
            for name, entry in tensors.items()
        }

    def _read_header(self, file: BinaryIO) -> Header:
        return self._select(file.read(_header_size(file.read(8))))

    def _select(self, header: bytes) -> Header:
        return {name: entry for name, entry in json.loads(header).items() if name.startswith(self.prefix)}

    def _digest(self, path: Path) -> str:
        digest = hashlib.sha256()
        with path.open("rb") as file, contextlib.suppress(ValueError, LookupError, AttributeError, TypeError):
            span = _span(self._read_header(file))
            file.seek(span.start, os.SEEK_CUR)
            for offset in span[::_CHUNK_BYTES]:
                digest.update(file.read(min(_CHUNK_BYTES, span.stop - offset)))
        return digest.hexdigest()

    def _download(self, partial: Path) -> None:
        """Goes on from what an earlier run left in `partial`."""
        from emotion_tf.cache import hub

        start = 8 + _header_size(b"".join(hub.part(self.url, range(8))))
        tensors = self._select(b"".join(hub.part(self.url, range(8, start))))
        span = _span(tensors)
        for entry in tensors.values():
            entry["data_offsets"] = [offset - span.start for offset in entry["data_offsets"]]
        header = json.dumps(tensors).encode()
        header += b" " * (-len(header) % 8)
        header = len(header).to_bytes(8, "little") + header
        with partial.open("ab") as output:
            output.write(header[output.tell() :])
            rest = range(start + span.start, start + span.stop)[output.tell() - len(header) :]
            with progress.bar(f"Downloading {self.name}", len(rest), unit="B") as bar:
                for chunk in hub.part(self.url, rest):
                    bar.update(output.write(chunk))


def fetch_latest(repository: str, name: str) -> Path:
    """A file that has no pin here: the cache's copy, else the hub's newest, checked as the hub states."""
    unpinned = HubFile(repository, "main", name, sha256="")
    if unpinned.whole_path.exists():
        return unpinned.whole_path
    with unpinned.downloading():
        _check_online()
        from emotion_tf.cache import hub

        revision, sha256 = hub.revision_and_checksum(unpinned.url)
    return HubFile(repository, revision, name, sha256).fetch()


def forget_failures() -> None:
    for note in (home() / "models").glob(f"*/*/*{_FAILED}"):
        with contextlib.suppress(OSError):
            note.unlink()


def _check_online() -> None:
    # The library reads this only as it loads, and is not worth loading to be told.
    if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on"):
        raise OSError("HF_HUB_OFFLINE is set")


def _endpoint() -> str:
    return os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")


def _header_size(first_bytes: bytes) -> int:
    size = int.from_bytes(first_bytes, "little")
    if size > _MAX_HEADER_BYTES:
        raise ValueError("not a safetensors file")
    return size


def _span(tensors: Header) -> range:
    offsets = [offset for entry in tensors.values() for offset in entry["data_offsets"]]
    return range(min(offsets), max(offsets))
