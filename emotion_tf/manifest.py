"""A model's record of what it is: its trunks, its head, its labels and its thresholds."""

import dataclasses
import enum
from collections.abc import Mapping
from typing import Any

from emotion_tf.errors import EmotionError
from emotion_tf.framing import Framing
from emotion_tf.labels import ATTRIBUTES, PRETEXT, Target

# What a trunk looks at. A4Net has one view, the picture; MBN has any of the other three.
PICTURE = "picture"
CONTEXT, BODY, FACE = PERSON_VIEWS = ("context", "body", "face")
# MBN's head takes this beside each view's features: 1, or 0 for a person with no visible face.
HAS_FACE = "has_face"
# Among an MBN head's widths, the expressions that it reads off the face's features with a frozen layer.
EXPRESSION = "expression"
# A branch of A4Net that has no target of its own.
FREE_BRANCH = "free"


def output_name(index: int) -> str:
    """A head's outputs go by position, since a target's name may be anything that a user types."""
    return f"output{index}"


@dataclasses.dataclass(frozen=True)
class NeutralZone:
    """The predicted valence and arousal at which a picture evokes little."""

    min_valence: float
    max_valence: float
    max_arousal: float

    def holds(self, valence: Any, arousal: Any) -> Any:
        """For numbers, arrays or tensors."""
        return (valence >= self.min_valence) & (valence <= self.max_valence) & (arousal <= self.max_arousal)


@dataclasses.dataclass(frozen=True)
class Trunk:
    """All that decides a trunk's outputs, its weights aside.

    `stages` name the A4Net branches that own a copy of the backbone's last stage, if it offers one. A transformer's
    last `merged_blocks` see half of its tokens. `adapters` is the checksum of the backbone's own, if it has any.
    """

    backbone: str
    framing: Framing
    stages: tuple[str, ...] = ()
    merged_blocks: int = 0
    adapters: str = ""

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Trunk":
        return cls(**{**fields, "framing": Framing(**fields["framing"]), "stages": tuple(fields["stages"])})

    def identity(self, weights: str) -> str:
        """Equal identities promise equal outputs for equal pixels. `weights` is their checksum."""
        weights = f"{weights}+{self.adapters}" if self.adapters else weights
        return f"{self.backbone}/{self.framing.size}/{','.join(self.stages)}/{self.merged_blocks}/{weights}"


class Architecture(enum.StrEnum):
    """The papers' own heads, and each adapted to a frozen trunk and few labels."""

    A4NET = "a4net"
    A4NET_ADAPTED = "a4net_adapted"
    MBN = "mbn"
    MBN_ADAPTED = "mbn_adapted"


@dataclasses.dataclass(frozen=True)
class Head:
    """`widths` are those of the vectors that it takes, by name. `branches` are those that A4Net fuses.

    With `agreement`, the head ends in the stage of models/agreement.py, if it has the targets for that.
    """

    architecture: Architecture
    widths: dict[str, int] = dataclasses.field(default_factory=dict)
    branches: tuple[str, ...] = ()
    hidden_width: int = 256
    agreement: bool = False

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Head":
        widths = {name: int(width) for name, width in fields["widths"].items()}
        typed = {"architecture": Architecture(fields["architecture"]), "branches": tuple(fields["branches"])}
        return cls(**{**fields, **typed, "widths": widths})

    @property
    def is_adapted(self) -> bool:
        return self.architecture in (Architecture.A4NET_ADAPTED, Architecture.MBN_ADAPTED)

    @property
    def is_mbn(self) -> bool:
        return self.architecture in (Architecture.MBN, Architecture.MBN_ADAPTED)


@dataclasses.dataclass(frozen=True)
class Manifest:
    """`main` names the target that answers in `scores`. `intervals` hold each number's radius.

    A prediction is `neutral` where its emotion is `neutral_class`, or in older runs, within that zone. With `unclear`,
    the main target's last class is no answer but "cannot be told", which holds above that probability.
    Of a multi-label target's classes, at most `most_listed` are named: those furthest past their thresholds.
    """

    trunks: dict[str, Trunk]
    head: Head
    targets: tuple[Target, ...]
    main: str | None = None
    thresholds: dict[str, list[float]] = dataclasses.field(default_factory=dict)
    neutral: NeutralZone | None = None
    terms: str = ""
    intervals: dict[str, float] = dataclasses.field(default_factory=dict)
    neutral_class: str | None = None
    unclear: float | None = None
    most_listed: int | None = None

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Manifest":
        typed = {
            "trunks": {view: Trunk.from_json(trunk) for view, trunk in fields["trunks"].items()},
            "head": Head.from_json(fields["head"]),
            "targets": tuple(map(Target.from_json, fields["targets"])),
            "neutral": fields["neutral"] and NeutralZone(**fields["neutral"]),
        }
        return cls(**{**fields, **typed})

    @property
    def attributes(self) -> tuple[Target, ...]:
        """The targets that A4Net's branches learn. They come last."""
        return tuple(target for target in self.targets if target.name in ATTRIBUTES.keys() & self.head.branches)

    @property
    def own_targets(self) -> tuple[Target, ...]:
        return self.targets[: len(self.targets) - len(self.attributes)]

    @property
    def picture(self) -> Trunk:
        return self.trunks[PICTURE]

    @property
    def is_pretext(self) -> bool:
        return self.head.is_mbn and any(target.name in PRETEXT for target in self.targets)

    def with_widths(self, widths: Mapping[str, int]) -> "Manifest":
        return dataclasses.replace(self, head=dataclasses.replace(self.head, widths={**self.head.widths, **widths}))

    def check_reportable(self) -> None:
        if self.is_pretext:
            raise EmotionError("gender and age are a training task only: plug that run into another with --body")
