"""A model on disk: its labels, preprocessing and thresholds, beside the checksums of its files."""

import dataclasses
import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy

from emotion_tf import atomic
from emotion_tf.errors import EmotionError
from emotion_tf.images import Framing
from emotion_tf.labels import LATE_ATTRIBUTES, Target

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
HEAD_WEIGHTS = "head.safetensors"
HEAD_GRAPH = "head.onnx"
TRUNK_WEIGHTS = "trunk.safetensors"
TRUNK_CONFIG = "trunk.json"
SEEN_PICTURES = "seen.safetensors"
TRAINING_RECORD = "training.json"
SHIPPED = Path(__file__).with_name("shipped")


def output_name(index: int) -> str:
    """A head's outputs go by position, since a target's name may be anything that a user types."""
    return f"output{index}"


def checksums_of(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


@dataclasses.dataclass(frozen=True)
class NeutralZone:
    """The predicted valence and arousal at which a picture evokes little."""

    min_valence: float
    max_valence: float
    max_arousal: float

    def holds(self, valence: float, arousal: float) -> bool:
        return self.min_valence <= valence <= self.max_valence and arousal <= self.max_arousal


@dataclasses.dataclass(frozen=True)
class Manifest:
    """`main` names the target that answers in `scores`; `branches` name those that are attributes."""

    backbone: str
    framing: Framing
    targets: tuple[Target, ...]
    main: str | None
    branches: tuple[str, ...]
    thresholds: dict[str, list[float]] = dataclasses.field(default_factory=dict)
    neutral: NeutralZone | None = None
    terms: str = ""
    fine_tuned: bool = False

    @property
    def own_targets(self) -> tuple[Target, ...]:
        """The targets that are not branches. They come first."""
        return self.targets[: len(self.targets) - len(self.branches)]

    @property
    def stages(self) -> tuple[str, ...]:
        """The branches that own a copy of the backbone's last stage, if it offers one."""
        return tuple(name for name in self.branches if self.fine_tuned and name in LATE_ATTRIBUTES)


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
            if (version := fields.pop("format_version")) != FORMAT_VERSION:
                raise EmotionError(
                    f"{path} has format {version}, and this release reads format {FORMAT_VERSION}: upgrade it"
                )
            checksums = fields.pop("checksums")
            fields["framing"] = Framing(**fields["framing"])
            fields["targets"] = tuple(map(Target.from_json, fields["targets"]))
            fields["branches"] = tuple(fields["branches"])
            fields["neutral"] = fields["neutral"] and NeutralZone(**fields["neutral"])
            return cls(path, Manifest(**fields), checksums)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise EmotionError(f"{path / MANIFEST} is damaged: {error!r}") from error

    @classmethod
    def write(cls, path: Path, manifest: Manifest, files: Mapping[str, bytes]) -> "ModelFolder":
        """Writes the manifest last, so that a folder without all its files never passes for a model."""
        checksums = checksums_of(files)
        fields = {"format_version": FORMAT_VERSION, **dataclasses.asdict(manifest), "checksums": checksums}
        for name, content in {**files, MANIFEST: json.dumps(fields, indent=1).encode()}.items():
            with atomic.staged(path / name) as scratch:
                scratch.write_bytes(content)
        for outdated in {TRUNK_WEIGHTS, TRUNK_CONFIG} - files.keys():
            (path / outdated).unlink(missing_ok=True)
        return cls(path, manifest, checksums)

    def read(self, name: str) -> bytes:
        """One of the model's files, which must be the one that it was saved with."""
        if not (self.path / name).is_file():
            raise EmotionError(f"the model's file {self.path / name} is missing")
        content = (self.path / name).read_bytes()
        if hashlib.sha256(content).hexdigest() != self.checksums.get(name):
            raise EmotionError(f"{self.path / name} is damaged, or is another model's: its checksum differs")
        return content

    def tensors(self, name: str) -> dict[str, np.ndarray]:
        """One of the model's safetensors files, with half-precision weights widened again."""
        stored = safetensors.numpy.load(self.read(name))
        return {key: value.astype("f4") if value.dtype == np.float16 else value for key, value in stored.items()}


def check_destination(path: Path, overwrite: bool) -> None:
    """Refuses, before any work is done, a folder that a new model must not or cannot be written to."""
    if (path / MANIFEST).exists():
        if not overwrite:
            raise EmotionError(f"{path} already holds a model: --overwrite replaces it")
    elif path.exists() and (not path.is_dir() or (any(path.iterdir()) and not overwrite)):
        raise EmotionError(f"{path} already exists and is not an empty folder: choose another")
    nearest = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise EmotionError(f"cannot write to {nearest}")
