"""A model's own head on the fast trunk, which was taught to give the default trunk's features."""

import dataclasses
import os

from emotion_tf.backbones import registry
from emotion_tf.errors import EmotionError
from emotion_tf.models import stored
from emotion_tf.models.stored import ModelFolder


def open_model(name: str | os.PathLike[str], fast: bool) -> ModelFolder:
    """A shipped model or a run, on the fast trunk if that is asked for."""
    model = ModelFolder.open(name)
    return on_fast_trunk(model) if fast else model


def on_fast_trunk(model: ModelFolder) -> ModelFolder:
    """Moves each view that is on the frozen default backbone. Faces stay where they are: it was not taught any."""
    trunks = model.manifest.trunks
    movable = [
        view
        for view, trunk in trunks.items()
        if trunk.backbone in (registry.DEFAULT, registry.FAST)
        and stored.trunk_weights(view) not in model.checksums
        and not (trunk.framing.face or trunk.framing.portrait)
    ]
    if not movable:
        own = ", ".join(dict.fromkeys(trunk.backbone for trunk in trunks.values()))
        raise EmotionError(
            f"--fast needs a model of pictures or bodies on a frozen {registry.DEFAULT}; "
            f"{model.path.name} has no such trunk (it has {own})"
        )
    moved = {view: registry.frozen_trunk(registry.FAST) for view in movable if trunks[view].backbone != registry.FAST}
    return dataclasses.replace(model, manifest=dataclasses.replace(model.manifest, trunks=trunks | moved))
