"""The real weights, against transformers."""

import dataclasses

import numpy as np
import pytest
import torch
import transformers

from emotion_tf.backbones import registry, siglip2, weights
from emotion_tf.engines import words
from emotion_tf.engines.int8 import Int8Engine
from emotion_tf.errors import EmotionError
from emotion_tf.media import images
from tests import pictures

BACKBONE = registry.find("siglip2")
TEXTS = ["A photo that evokes AWE.", "héllo  wörld 猫", "long " * 100]


def reference(model, tensors, prefix):
    model = model.eval()
    getattr(model, prefix, model).load_state_dict({name: torch.tensor(value) for name, value in tensors.load().items()})
    return model.requires_grad_(False)


def test_vision_tower_matches_in_float_and_closely_in_int8():
    model = transformers.SiglipVisionModel(transformers.SiglipVisionConfig())
    decoded = [images.decode(path).image for path in (pictures.TEMPLE, pictures.PORTRAIT)]
    inputs = transformers.SiglipImageProcessorPil(resample=2)(decoded, return_tensors="pt")
    expected = reference(model, registry.SIGLIP2.vision, "vision_model")(**inputs).pooler_output.numpy()

    pixels = np.stack([BACKBONE.framing.pixels(image) for image in decoded])
    unmerged = registry.pinned_trunk(dataclasses.replace(registry.frozen_trunk(), merged_blocks=0))
    np.testing.assert_allclose(unmerged.build()({"pixels": pixels})["pooled"], expected, atol=1e-4)
    fast = [
        found["pooled"] for _, found in Int8Engine(registry.pinned_trunk()).map(lambda p: (None, {"pixels": p}), pixels)
    ]
    assert (words.unit(np.stack(fast)) * words.unit(expected)).sum(axis=1).min() > 0.99


def test_tokenizer_and_text_tower_match():
    file = registry.SIGLIP2.tokenizer
    tokenizer = transformers.AutoTokenizer.from_pretrained(file.repository, revision=file.revision)
    lowered = [text.lower() for text in TEXTS]
    token_ids = tokenizer(lowered, padding="max_length", max_length=64, truncation=True)["input_ids"]
    assert words.tokenize(BACKBONE.text, TEXTS).tolist() == token_ids

    model = transformers.SiglipTextModel(transformers.SiglipTextConfig(vocab_size=256_000))
    expected = reference(model, registry.SIGLIP2.text, "text_model")(torch.tensor(token_ids)).pooler_output.numpy()
    tokens = np.array(registry.SIGLIP2.text.load()["embeddings.token_embedding.weight"][np.array(token_ids)])
    np.testing.assert_allclose(BACKBONE.text.network.build()({"tokens": tokens})["pooled"], expected, atol=1e-4)
    assert (words.embed(BACKBONE.text, TEXTS) * words.unit(expected)).sum(axis=1).min() > 0.995


def test_missing_and_misshapen_weights_are_fatal():
    tower = siglip2.text_tower(siglip2.Shape(width=8, depth=1, heads=2, mlp_width=8, text_length=4))
    tensors = weights.tensors_of(tower)
    with pytest.raises(EmotionError, match="projection/1"):
        weights.restore(tower, {name: value for name, value in tensors.items() if name != "projection/1"})
    with pytest.raises(EmotionError, match="shape"):
        weights.restore(tower, tensors | {"projection/1": np.zeros(3)})
