"""Everything that decides what a training run does."""

import dataclasses

from emotion_tf import labels
from emotion_tf.backbones import registry
from emotion_tf.errors import EmotionError
from emotion_tf.manifest import NeutralZone

PRECISIONS = ("auto", "float32", "mixed_float16", "mixed_bfloat16")
SCHEDULES = ("cosine", "constant")


@dataclasses.dataclass(frozen=True)
class Recipe:
    """The binary's flags of the same names say what each field does. None leaves it to the way of training."""

    backbone: str = registry.DEFAULT
    pretrained: bool = True
    weights: str | None = None
    image_size: int | None = None
    branches: tuple[str, ...] = tuple(labels.ATTRIBUTES)
    fine_tune: bool = False
    probe: str | None = None
    epochs: int | None = None
    batch_size: int | None = None
    accumulate: int = 1
    learning_rate: float | None = None
    schedule: str = "cosine"
    weight_decay: float = 1e-4
    loss_weights: tuple[float, ...] | None = None
    min_crop_area: float = 0.08
    precision: str = "auto"
    seed: int = 0
    engine: str = "auto"
    val_fraction: float = 0.1
    neutral_zone: NeutralZone | None = None
    terms: str = ""

    def __post_init__(self) -> None:
        registry.find(self.backbone)
        if unknown := set(self.branches) - set(labels.ATTRIBUTES):
            raise EmotionError(f"expected branches among {', '.join(labels.ATTRIBUTES)}; got {', '.join(unknown)}")
        if self.weights and not self.pretrained:
            raise EmotionError("--weights and --nopretrained contradict each other")
        if self.probe and (self.trains_trunk or self.weights or self.image_size or self.backbone != registry.DEFAULT):
            raise EmotionError("--probe takes its network, frozen, from that run: leave out the backbone's flags")
        if self.accumulate > 1 and not self.trains_trunk:
            raise EmotionError("--accumulate is for --fine_tune: a head alone needs little memory")

    @property
    def trains_trunk(self) -> bool:
        """Frozen random features would be useless, so a backbone without weights is always trained."""
        return self.fine_tune or not self.pretrained
