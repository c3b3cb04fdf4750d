"""A model's folder: its manifest, beside the files that the manifest holds the checksums of."""

import contextlib
import dataclasses
import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy

from emotion_tf.errors import EmotionError
from emotion_tf.manifest import PERSON_VIEWS, PICTURE, Manifest
from emotion_tf.models import migration
from emotion_tf.system import atomic

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
HEAD_WEIGHTS = "head.safetensors"
HEAD_GRAPH = "head.onnx"
SEEN_PICTURES = "seen.safetensors"
TRAINING_RECORD = "training.json"
SHIPPED = Path(__file__).parents[1] / "shipped"
# The shipped model that gives each person an expression.
FACE_MODEL = "face"


def trunk_weights(view: str = PICTURE) -> str:
    return f"{'trunk' if view == PICTURE else view}.safetensors"


def trunk_config(view: str = PICTURE) -> str:
    return trunk_weights(view).replace(".safetensors", ".json")


def trunk_ranges(view: str = PICTURE) -> str:
    return trunk_weights(view).replace(".safetensors", "_ranges.json")


_TRUNK_FILES = tuple(
    name(view) for name in (trunk_weights, trunk_config, trunk_ranges) for view in (PICTURE, *PERSON_VIEWS)
)
FILE_NAMES = (MANIFEST, HEAD_WEIGHTS, HEAD_GRAPH, SEEN_PICTURES, TRAINING_RECORD, *_TRUNK_FILES)


def checksums_of(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def _checked(file: Path, checksums: Mapping[str, str]) -> bytes:
    if not file.is_file():
        raise EmotionError(f"the model's file {file} is missing")
    if hashlib.sha256(content := file.read_bytes()).hexdigest() != checksums.get(file.name):
        raise EmotionError(f"{file} is damaged, or is another model's: its checksum differs")
    return content


@dataclasses.dataclass(frozen=True)
class ModelFolder:
    """A run's folder or a shipped model."""

    path: Path
    manifest: Manifest
    checksums: Mapping[str, str]

    @classmethod
    def open(cls, model: str | os.PathLike[str]) -> "ModelFolder":
        shipped = sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))
        path = SHIPPED / model if model in shipped else Path(model)
        if not (path / MANIFEST).is_file():
            raise EmotionError(
                f"expected a shipped model ({', '.join(shipped)}) or a finished run's folder, "
                f"with a {MANIFEST}; got {os.fspath(model)!r}"
            )
        try:
            fields = json.loads((path / MANIFEST).read_bytes())
            if (version := fields.pop("format_version")) not in range(1, FORMAT_VERSION + 1):
                raise EmotionError(
                    f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}: upgrade it"
                )
            checksums = fields.pop("checksums")
            if version < FORMAT_VERSION:
                fields = migration.upgraded(fields, version, checksums, lambda name: _checked(path / name, checksums))
            return cls(path, Manifest.from_json(fields), checksums)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise EmotionError(f"{path / MANIFEST} is damaged: {error!r}") from error

    @classmethod
    def write(cls, path: Path, manifest: Manifest, files: Mapping[str, bytes]) -> "ModelFolder":
        """Writes the manifest last, so that a folder without all its files never passes for a model."""
        checksums, earlier = checksums_of(files), set[str]()
        with contextlib.suppress(EmotionError):
            earlier = set(cls.open(path).checksums)
        written = cls(path, manifest, checksums)
        for name, content in {**files, MANIFEST: written.manifest_file()}.items():
            with atomic.staged(path / name, alone=True) as scratch:
                scratch.write_bytes(content)
        for outdated in earlier.intersection(FILE_NAMES) - files.keys():
            (path / outdated).unlink(missing_ok=True)
        return written

    def manifest_file(self) -> bytes:
        fields = {"format_version": FORMAT_VERSION, **dataclasses.asdict(self.manifest), "checksums": self.checksums}
        return json.dumps(fields, indent=1).encode()

    def read(self, name: str) -> bytes:
        """One of the model's files, which must be the one that it was saved with."""
        if self.path.parent == SHIPPED and not (self.path / name).exists():
            # A trunk that two shipped models share is in the package once.
            lender = ModelFolder.open(FACE_MODEL)
            twins = [theirs for theirs, checksum in lender.checksums.items() if checksum == self.checksums.get(name)]
            if twins and lender.path != self.path:
                return lender.read(twins[0])
        return _checked(self.path / name, self.checksums)

    def tensors(self, name: str) -> dict[str, np.ndarray]:
        """One of the model's safetensors files, with half-precision weights widened again."""
        stored = safetensors.numpy.load(self.read(name))
        return {key: value.astype("f4") if value.dtype == np.float16 else value for key, value in stored.items()}
