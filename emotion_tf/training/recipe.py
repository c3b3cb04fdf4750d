"""Everything that decides what a training run does."""

import dataclasses

from emotion_tf import labels
from emotion_tf.backbones import registry
from emotion_tf.errors import EmotionError
from emotion_tf.manifest import NeutralZone


@dataclasses.dataclass(frozen=True)
class Recipe:
    """The binary's flags of the same names say what each field does."""

    backbone: str = registry.DEFAULT
    branches: tuple[str, ...] = tuple(labels.ATTRIBUTES)
    epochs: int | None = None
    batch_size: int = 256
    learning_rate: float = 1e-3
    loss_weights: tuple[float, ...] | None = None
    seed: int = 0
    engine: str = "auto"
    val_fraction: float = 0.1
    neutral_zone: NeutralZone | None = None
    terms: str = ""

    def __post_init__(self) -> None:
        registry.find(self.backbone)
        if unknown := set(self.branches) - set(labels.ATTRIBUTES):
            raise EmotionError(f"expected branches among {', '.join(labels.ATTRIBUTES)}; got {', '.join(unknown)}")
