"""Everything that decides what a training run does."""

import dataclasses
from collections.abc import Mapping

from emotion_tf import labels
from emotion_tf.backbones import registry
from emotion_tf.errors import EmotionError
from emotion_tf.manifest import PERSON_VIEWS

TASKS = ("auto", "a4net_head", "a4net_whole", "linear_probe", "mbn_published", "mbn_adapted", "face")
PRECISIONS = ("auto", "float32", "mixed_float16", "mixed_bfloat16")
SCHEDULES = ("cosine", "constant", "step")
OPTIMIZERS = ("adamw", "adam", "sgd")
FUSIONS = ("auto", "published", "adapted")
CLASS_WEIGHTS = ("frequency", "batch_count")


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

    def __post_init__(self) -> None:
        registry.find(self.backbone)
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
