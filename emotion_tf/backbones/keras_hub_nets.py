"""ResNet, VGG, DenseNet and Swin-T from KerasHub, filled by its own converters from PyTorch's checkpoints."""

import json
import math
import shutil
import tempfile
from pathlib import Path

import keras
import keras_hub
import safetensors

from emotion_tf.backbones import weight_files
from emotion_tf.errors import EmotionError

# In transformers' terms. Stochastic depth is off, since its draws would differ with the number of devices.
_SWIN_T = {
    **{"model_type": "swin", "patch_size": 4, "embed_dim": 96, "depths": [2, 2, 6, 2], "num_heads": [3, 6, 12, 24]},
    **{"window_size": 7, "mlp_ratio": 4.0, "qkv_bias": True, "image_size": 224},
    **dict.fromkeys(("hidden_dropout_prob", "attention_probs_dropout_prob", "drop_path_rate"), 0.0),
}


def swin_t(checkpoint: Path | None) -> keras.Model:
    """Its stages give rows of tokens, which are laid out here as the maps that they stand for."""
    swin = network("swin_t", 224, checkpoint)
    tokens = {"early": swin.stages[0].output, "late": swin.stages[2].input, "final": swin.output}
    maps = {name: keras.layers.Reshape((math.isqrt(x.shape[1]),) * 2 + x.shape[2:])(x) for name, x in tokens.items()}
    return keras.Model(swin.input, maps, name="swin_t")


def network(architecture: str, size: int, checkpoint: Path | None) -> keras.Model:
    config = _SWIN_T if architecture == "swin_t" else {"architecture": architecture, "pretrained_cfg": {}}
    # KerasHub reads a folder laid out as timm or transformers publish one, of which it needs only these two files.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, "config.json").write_text(json.dumps(config))
        if checkpoint:  # Copied, since Windows lets few users make a link.
            shutil.copyfile(checkpoint, Path(folder, weight_files.FILE_NAME))
        try:
            return keras_hub.models.Backbone.from_preset(
                folder, load_weights=bool(checkpoint), image_shape=(size, size, 3)
            )
        except (safetensors.SafetensorError, ValueError) as error:
            raise EmotionError(f"cannot build {architecture} for {size} pixels from {checkpoint}: {error}") from error
