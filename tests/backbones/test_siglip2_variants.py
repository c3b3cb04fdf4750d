import dataclasses

import numpy as np
import pytest
import torch

from emotion_tf.backbones import adapters, registry, siglip2, siglip2_variants
from emotion_tf.backbones.spec import Request
from emotion_tf.errors import EmotionError
from emotion_tf.manifest import Trunk
from emotion_tf.training import low_rank
from tests import siglip

PIXELS = np.random.default_rng(0).uniform(0, 255, (2, 32, 32, 3)).astype("f4")


def test_a_narrow_copy_of_the_large_variant_matches_transformers():
    large = siglip2_variants.VARIANTS[siglip2_variants.LARGE]
    shape = dataclasses.replace(large.shape, width=32, mlp_width=48, image_size=32, patch_size=8, text_length=6)
    model = siglip.reference(shape)
    backbone = dataclasses.replace(large, checkpoint=siglip.checkpoint(model), shape=shape).backbone()

    expected = model.vision_model(torch.tensor(PIXELS / 127.5 - 1).permute(0, 3, 1, 2)).pooler_output
    np.testing.assert_allclose(backbone.build(Request(32))({"pixels": PIXELS})["pooled"], expected, atol=1e-4)
    ids = torch.tensor([[3, 9, 1, 0, 0, 0]])
    tokens = model.text_model.embeddings.token_embedding(ids).numpy()
    found = backbone.text.network.build()({"tokens": tokens})["pooled"]
    np.testing.assert_allclose(found, model.text_model(ids).pooler_output, atol=1e-4)


def test_folded_adapters_equal_those_that_were_trained(tmp_path):
    checkpoint, generator = siglip.checkpoint(siglip.reference()), np.random.default_rng(1)
    plain = siglip2_variants.Variant(checkpoint, siglip.SHAPE, 0).backbone().build(Request(32))
    before, student = plain({"pixels": PIXELS}), low_rank.adapted(plain, "float32")
    np.testing.assert_allclose(student({"pixels": PIXELS})["pooled"], before["pooled"], atol=1e-4)

    for variable in student.trainable_variables:
        variable.assign_add(generator.normal(0, 0.05, variable.shape))
    (file := tmp_path / "adapters").write_bytes(adapters.serialise(low_rank.learned(student)))
    backbone = siglip2_variants.Variant(checkpoint, siglip.SHAPE, 0, file).backbone()
    folded = backbone.build(Request(32, adapters=adapters.checksum(file)))({"pixels": PIXELS})
    for name, expected in student({"pixels": PIXELS}).items():
        np.testing.assert_allclose(folded[name], expected, atol=0.02)
        assert np.abs(folded[name] - before[name]).max() > 0.1
    np.testing.assert_allclose(backbone.pooling()(folded["pooled_map"]), folded["pooled"], atol=1e-4)
    with pytest.raises(EmotionError, match="checksum differs"):
        backbone.build(Request(32, adapters="those of another release"))


def test_each_position_takes_the_nearest_row():
    table = {"embeddings.position_embedding.weight": np.arange(25)[:, None]}
    assert siglip2.resized_positions(table, 3).ravel().tolist() == [0, 2, 4, 10, 12, 14, 20, 22, 24]


def test_adapters_join_an_identity_only_where_there_are_some():
    fields = {"backbone": "siglip2", "framing": {"size": 224}, "stages": [], "merged_blocks": 3}
    assert Trunk.from_json(fields) == registry.frozen_trunk()
    assert Trunk.from_json(fields).identity("sum") == "siglip2/224//3/sum"
    assert len({Trunk.from_json(fields | {"adapters": name}).identity("sum") for name in ("", "a", "b")}) == 3
