"""ResNet, VGG and DenseNet from KerasHub, filled by its own converters from timm's checkpoints."""

import json
import tempfile
from pathlib import Path

import keras
import keras_hub
import safetensors

from emotion_tf.backbones import checkpoints
from emotion_tf.errors import EmotionError


def network(architecture: str, size: int, checkpoint: Path | None) -> keras.Model:
    # KerasHub reads a folder laid out as timm publishes one, of which it needs only these two files.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps({"architecture": architecture, "pretrained_cfg": {}}))
        if checkpoint:
            Path(folder, checkpoints.FILE_NAME).symlink_to(checkpoint.absolute())
        try:
            return keras_hub.models.Backbone.from_preset(
                folder, load_weights=bool(checkpoint), image_shape=(size, size, 3)
            )
        except (safetensors.SafetensorError, ValueError) as error:
            raise EmotionError(f"cannot build {architecture} for {size} pixels from {checkpoint}: {error}") from error
