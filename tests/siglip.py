"""SigLIP 2 at a tiny size, with random weights, in transformers and as a row of our table."""

import dataclasses
import types

import torch
import transformers

from emotion_tf.backbones import siglip2_variants

SHAPE = siglip2_variants.Shape(64, 4, 4, 128, image_size=32, patch_size=8, text_length=6, late_blocks=(1, 2))


def reference(shape=SHAPE):
    torch.manual_seed(0)
    sizes = {"hidden_size": shape.width, "intermediate_size": shape.mlp_width}
    sizes |= {"num_hidden_layers": shape.depth, "num_attention_heads": shape.heads}
    config = transformers.SiglipConfig(
        text_config=sizes | {"vocab_size": 20, "max_position_embeddings": shape.text_length},
        vision_config=sizes | {"image_size": shape.image_size, "patch_size": shape.patch_size},
    )
    model = transformers.SiglipModel(config).eval().requires_grad_(False)
    for value in model.parameters():  # So that no bias is zero, and no norm is the identity.
        value += 0.03 * torch.randn_like(value)
    return model


def checkpoint(model):
    def tower(part):
        tensors = {name: value.numpy() for name, value in part.state_dict().items()}
        return types.SimpleNamespace(load=lambda: tensors, sha256=f"tiny {sum(map(len, tensors.values()))}")

    real = siglip2_variants.VARIANTS[siglip2_variants.BASE].checkpoint
    return dataclasses.replace(real, vision=tower(model.vision_model), text=tower(model.text_model))
