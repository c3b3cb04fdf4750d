"""The peer: DETR in transformers, with the hub's weights."""

import re

import safetensors.torch
import torch
import transformers

from emotion_tf.detection import bodies

# The checkpoint's ResNet is timm's, which needs torchvision. transformers' own is the same network, renamed.
RENAMES = (
    (r"conv_encoder\.model\.conv1", "model.embedder.embedder.convolution"),
    (r"conv_encoder\.model\.bn1", "model.embedder.embedder.normalization"),
    (r"conv_encoder\.model\.layer(\d)\.", lambda match: f"model.encoder.stages.{int(match[1]) - 1}.layers."),
    (r"\.conv(\d)", lambda match: f".layer.{int(match[1]) - 1}.convolution"),
    (r"\.bn(\d)", lambda match: f".layer.{int(match[1]) - 1}.normalization"),
    (r"downsample\.0", "shortcut.convolution"),
    (r"downsample\.1", "shortcut.normalization"),
    (r"out_proj", "o_proj"),
    (r"\.fc", ".mlp.fc"),
)


def load() -> torch.nn.Module:
    backbone = transformers.ResNetConfig(out_features=["stage4"])
    model = transformers.DetrForObjectDetection(transformers.DetrConfig(backbone_config=backbone, num_labels=91))
    tensors = safetensors.torch.load_file(bodies.WEIGHTS.fetch())
    model.load_state_dict({renamed(name): x for name, x in tensors.items() if "num_batches" not in name})
    return model.eval().requires_grad_(False)


def renamed(name: str) -> str:
    for pattern, replacement in RENAMES:
        name = re.sub(pattern, replacement, name)
    return name
