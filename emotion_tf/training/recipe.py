"""Everything that decides what a training run does."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

from emotion_tf import labels
from emotion_tf.backbones import registry
from emotion_tf.engines.selection import ENGINES
from emotion_tf.errors import EmotionError
from emotion_tf.manifest import PERSON_VIEWS
from emotion_tf.media.images import WORKING_SIDE

TASKS = ("auto", "a4net_head", "a4net_whole", "linear_probe", "mbn_published", "mbn_adapted", "face", "distilled_trunk")
PRECISIONS = ("auto", "float32", "mixed_float16", "mixed_bfloat16")
SCHEDULES = ("cosine", "constant", "step")
OPTIMIZERS = ("adamw", "adam", "sgd")
FUSIONS = ("auto", "published", "adapted")
CLASS_WEIGHTS = ("frequency", "batch_count")
_CHOICES = {
    **{"task": TASKS, "precision": PRECISIONS, "schedule": SCHEDULES, "optimizer": OPTIMIZERS},
    **{"fusion": FUSIONS, "class_weights": CLASS_WEIGHTS, "engine": ENGINES},
}
_RANGES = {
    **dict.fromkeys(("image_size", "body_size"), (32, WORKING_SIDE)),
    **dict.fromkeys(("epochs", "batch_size", "accumulate", "step_epochs", "stand_out"), (1, math.inf)),
    **dict.fromkeys(("learning_rate", "weight_decay", "margin"), (0, math.inf)),
    **{"min_crop_area": (0.01, 1), "dropout": (0, 0.95), "seed": (0, 2**31)},
}


def check_values(
    settings: object, choices: Mapping[str, Sequence[str]], ranges: Mapping[str, tuple[float, float]]
) -> None:
    for name, allowed in choices.items():
        if (value := getattr(settings, name)) not in allowed:
            raise EmotionError(f"expected --{name} among {', '.join(allowed)}; got {value!r}")
    for name, (low, high) in ranges.items():
        if (value := getattr(settings, name)) is not None and not low <= value <= high:
            raise EmotionError(
                f"expected --{name} to be {low:g} or more{f', up to {high:g}' * (high < math.inf)}; got {value}"
            )


@dataclasses.dataclass(frozen=True)
class Recipe:
    """The binary's flags of the same names say what each field does. None leaves it to the task."""

    task: str = "auto"
    backbone: str = registry.DEFAULT
    pretrained: bool = True
    weights: str | None = None
    image_size: int | None = None
    faces: bool = False
    targets: tuple[str, ...] = ()
    branches: tuple[str, ...] = tuple(labels.ATTRIBUTES)
    hidden_layer: bool = False
    fine_tune: bool = False
    probe: str | None = None
    epochs: int | None = None
    batch_size: int | None = None
    accumulate: int = 1
    optimizer: str = "adamw"
    learning_rate: float | None = None
    schedule: str = "cosine"
    step_epochs: int = 7
    weight_decay: float = 1e-4
    dropout: float | None = None
    loss_weights: tuple[float, ...] | None = None
    min_crop_area: float = 0.08
    precision: str = "auto"
    seed: int = 0
    engine: str = "auto"
    val_fraction: float = 0.1
    class_mix: Mapping[str, float] | None = None
    terms: str = ""
    # MBN's. A view that is None takes the backbone; an empty one is left out.
    context: str | None = None
    body: str | None = None
    face: str | None = None
    context_weights: str | None = None
    body_weights: str | None = None
    body_size: int | None = None
    train_branches: tuple[str, ...] = ()
    fusion: str = "auto"
    class_weights: str = "frequency"
    margin: float = 1.0
    label_table: str | None = None
    stand_out: int | None = None

    def __post_init__(self) -> None:
        registry.find(self.backbone)
        check_values(self, _CHOICES, _RANGES)
        if self.loss_weights and len(self.loss_weights) != len(labels.ATTRIBUTES):
            raise EmotionError(
                f"expected {len(labels.ATTRIBUTES)} numbers in --loss_weights; got {len(self.loss_weights)}"
            )
        if not all(0 < share < math.inf for share in (self.class_mix or {}).values()):
            raise EmotionError("expected --class_mix=NAME:SHARE,... with shares above zero")
        if unknown := set(self.branches) - set(labels.ATTRIBUTES):
            raise EmotionError(f"expected branches among {', '.join(labels.ATTRIBUTES)}; got {', '.join(unknown)}")
        if self.weights and not self.pretrained:
            raise EmotionError("--weights and --nopretrained contradict each other")
        if unknown := set(self.train_branches) - set(PERSON_VIEWS):
            raise EmotionError(f"expected --train_branches among {', '.join(PERSON_VIEWS)}; got {', '.join(unknown)}")

    @property
    def trains_trunk(self) -> bool:
        """Frozen random features would be useless, so a backbone without weights is always trained."""
        return self.fine_tune or not self.pretrained

    @property
    def needs_keras_backbones(self) -> bool:
        names = {self.backbone, *(getattr(self, view) for view in PERSON_VIEWS)}
        return bool(self.trains_trunk or self.train_branches or names - {registry.DEFAULT, None, ""})
