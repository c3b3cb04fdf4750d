"""A model on disk: its labels, preprocessing and thresholds, beside the checksums of its files."""

import dataclasses
import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy

from emotion_tf.errors import EmotionError
from emotion_tf.labels import LATE_ATTRIBUTES, PRETEXT, Target
from emotion_tf.media.images import Framing
from emotion_tf.system import atomic

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
HEAD_WEIGHTS = "head.safetensors"
HEAD_GRAPH = "head.onnx"
SEEN_PICTURES = "seen.safetensors"
TRAINING_RECORD = "training.json"
SHIPPED = Path(__file__).with_name("shipped")

# What a trunk looks at. A4Net has one view, the picture; MBN has any of the other three.
PICTURE = "picture"
CONTEXT, BODY, FACE = PERSON_VIEWS = ("context", "body", "face")
# MBN's head takes this beside each view's features: 1, or 0 for a person with no visible face.
HAS_FACE = "has_face"


def trunk_weights(view: str = PICTURE) -> str:
    return f"{'trunk' if view == PICTURE else view}.safetensors"


def trunk_config(view: str = PICTURE) -> str:
    return trunk_weights(view).replace(".safetensors", ".json")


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
class Trunk:
    """`stages` name the A4Net branches that own a copy of the backbone's last stage, if it offers one."""

    backbone: str
    framing: Framing
    stages: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Manifest:
    """`main` names the target that answers in `scores`; `branches` name those that are attributes.

    `published` marks the papers' own heads, as against those adapted to a frozen trunk and few labels.
    `hidden_layer` gives an adapted A4Net a further branch, which has no target of its own.
    """

    trunks: dict[str, Trunk]
    targets: tuple[Target, ...]
    main: str | None
    branches: tuple[str, ...]
    thresholds: dict[str, list[float]] = dataclasses.field(default_factory=dict)
    neutral: NeutralZone | None = None
    terms: str = ""
    published: bool = False
    hidden_layer: bool = False

    @property
    def own_targets(self) -> tuple[Target, ...]:
        """The targets that are not branches. They come first."""
        return self.targets[: len(self.targets) - len(self.branches)]

    @property
    def reads_people(self) -> bool:
        return PICTURE not in self.trunks

    @property
    def picture(self) -> Trunk:
        return self.trunks[PICTURE]

    @property
    def is_pretext(self) -> bool:
        return self.reads_people and any(target.name in PRETEXT for target in self.targets)

    def check_reportable(self) -> None:
        if self.is_pretext:
            raise EmotionError("gender and age are a training task only: plug that run into another with --body")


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
            if version == 1:
                fields["published"] = fields.pop("fine_tuned")
                stages = [name for name in fields["branches"] if fields["published"] and name in LATE_ATTRIBUTES]
                only = {"backbone": fields.pop("backbone"), "framing": fields.pop("framing"), "stages": stages}
                fields["trunks"] = {PICTURE: only}
            fields["trunks"] = {
                view: Trunk(trunk["backbone"], Framing(**trunk["framing"]), tuple(trunk["stages"]))
                for view, trunk in fields["trunks"].items()
            }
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
            with atomic.staged(path / name, alone=True) as scratch:
                scratch.write_bytes(content)
        possible = {name(view) for name in (trunk_weights, trunk_config) for view in (PICTURE, *PERSON_VIEWS)}
        for outdated in possible - files.keys():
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
