import numpy as np
import pytest
import safetensors.torch
import torch
from torch.nn import functional

from emotion_tf.backbones import layers, registry, resnet, taps, weights
from emotion_tf.backbones.spec import Request
from emotion_tf.engines import lowering, ranges
from emotion_tf.engines.runtime import Session
from emotion_tf.errors import EmotionError
from emotion_tf.framing import Framing
from emotion_tf.media import images
from tests import pictures

PIXELS = Framing(72).pixels(images.decode(pictures.PORTRAIT).image)[None].astype("f4")


@pytest.fixture(scope="module")
def checkpoint():
    return registry.find("resnet18").files[0].fetch()


@pytest.fixture(scope="module")
def trunk(checkpoint):
    return registry.find("resnet18_face").build(Request(72, weights=str(checkpoint)))


def test_it_equals_pytorch(trunk, checkpoint):
    w = safetensors.torch.load_file(checkpoint)

    def normed(x, conv, norm, stride=1):
        x = functional.conv2d(x, w[f"{conv}.weight"], None, stride, w[f"{conv}.weight"].shape[-1] // 2)
        return functional.batch_norm(x, *(w[f"{norm}.{p}"] for p in ("running_mean", "running_var", "weight", "bias")))

    x = torch.tensor((PIXELS / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float().permute(0, 3, 1, 2)
    x = functional.max_pool2d(normed(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for name in (f"layer{stage}.{block}" for stage in "1234" for block in "01"):
        stride = 2 if f"{name}.downsample.0.weight" in w else 1
        inner = normed(normed(x, f"{name}.conv1", f"{name}.bn1", stride).relu(), f"{name}.conv2", f"{name}.bn2")
        x = (inner + (x if stride == 1 else normed(x, f"{name}.downsample.0", f"{name}.downsample.1", 2))).relu()
    np.testing.assert_allclose(trunk({"pixels": PIXELS})["pooled"], x.mean((2, 3)), atol=2e-3)


def test_int8_with_its_norms_folded_is_close_to_float(trunk):
    graph = lowering.lower(trunk, int8=True, ranges=ranges.measure(trunk, [PIXELS, PIXELS[:, ::-1], 255 - PIXELS]))
    fast, exact = Session(graph)({"pixels": PIXELS[0]}), trunk({"pixels": PIXELS})
    for name in ("early", "late", "pooled"):
        assert np.corrcoef(fast[name], exact[name][0])[0, 1] > 0.9


def test_both_ways_averages_a_picture_and_its_mirror_image_in_keras_and_int8(trunk):
    pair, both = np.concatenate([PIXELS, PIXELS[:, :, ::-1]]), taps.both_ways(trunk)
    np.testing.assert_allclose(
        both({"pixels": PIXELS})["pooled"][0], np.mean(trunk({"pixels": pair})["pooled"], 0), atol=1e-4
    )
    fast = Session(lowering.lower(both, int8=True, ranges=ranges.measure(trunk, [pair])))
    np.testing.assert_allclose(*(fast({"pixels": pixels})["pooled"] for pixels in pair), atol=1e-5)


def test_the_fused_batch_norm_learns_as_pytorchs_does():
    maps = np.random.default_rng(0).normal(2, 3, (4, 5, 5, 3)).astype("f4")
    ours, theirs = layers.batch_norm(kind=layers.FusedBatchNorm), torch.nn.BatchNorm2d(3)
    for training in (True, False):
        expected = theirs.train(training)(torch.tensor(maps).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        np.testing.assert_allclose(ours(maps, training=training), expected.detach(), atol=1e-4)


def test_only_a_pretrained_stem_is_frozen(trunk):
    assert not trunk.get_layer("conv1").trainable_weights and len(trunk.trainable_weights) == 19 * 3
    assert len(weights.variables_of(trunk)) == len(trunk.weights)
    assert len(resnet.trunk(32).trainable_weights) == 20 * 3


def test_other_weights_are_refused(trunk):
    with pytest.raises(EmotionError, match="ResNet-18"):
        resnet.load_weights(trunk, {})
