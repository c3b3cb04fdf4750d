import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn
from torch.nn import functional

from emotion_tf.backbones import registry, weights
from emotion_tf.backbones.spec import Request
from emotion_tf.errors import EmotionError
from emotion_tf.framing import Framing
from emotion_tf.manifest import Trunk

OWN = "tests.backbones.own_backbones"
PIXELS = np.random.default_rng(0).uniform(0, 255, (1, 96, 96, 3)).astype("f4")
NORMALISED = torch.tensor((PIXELS / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float().permute(0, 3, 1, 2)


@pytest.mark.parametrize(
    ("name", "widths"),
    [
        ("alexnet", [64, 256, 256]),
        ("vgg16", [256, 512, 512]),
        ("resnet18", [64, 256, 512]),
        ("resnet50", [256, 1024, 2048]),
        ("densenet121", [256, 1024, 1024]),
        ("convnextv2_atto", [40, 160, 320]),
        (f"{OWN}:small", [16, 16, 16]),
        (f"{OWN}:from_keras_cv", [32, 64, 64]),
    ],
)
def test_every_backbone_gives_early_late_and_pooled_features(name, widths):
    trunk = registry.find(name).build(Request(224, pretrained=False))
    assert [trunk.output[vector].shape[1:] for vector in ("early", "late", "pooled")] == [(width,) for width in widths]
    assert trunk.output["pooled_map"].ndim == 4
    assert len(weights.variables_of(trunk)) == len(trunk.weights)


def test_the_last_stage_counts_even_where_its_map_is_a_single_cell():
    assert registry.find("resnet18").build(Request(32, pretrained=False)).output["pooled"].shape[1] == 512


def test_alexnet_matches_pytorch(tmp_path):
    torch.manual_seed(0)
    pool = nn.MaxPool2d(3, 2)
    features = nn.Sequential(
        *(nn.Conv2d(3, 64, 11, 4, 2), nn.ReLU(), pool, nn.Conv2d(64, 192, 5, 1, 2), nn.ReLU(), pool),
        *(nn.Conv2d(192, 384, 3, 1, 1), nn.ReLU(), nn.Conv2d(384, 256, 3, 1, 1), nn.ReLU()),
        *(nn.Conv2d(256, 256, 3, 1, 1), nn.ReLU(), pool),
    )
    safetensors.torch.save_file(features.state_dict(prefix="features."), tmp_path / "alexnet.safetensors")
    trunk = registry.find("alexnet").build(Request(96, weights=str(tmp_path / "alexnet.safetensors")))
    np.testing.assert_allclose(
        trunk({"pixels": PIXELS})["pooled"], features(NORMALISED).mean((2, 3)).detach(), atol=1e-5
    )


def test_resnet18s_first_stage_matches_its_checkpoint_in_pytorch():
    w = safetensors.torch.load_file(registry.find("resnet18").files[0].fetch())

    def conv_norm(x, conv, norm, stride=1):
        x = functional.conv2d(x, w[f"{conv}.weight"], None, stride, w[f"{conv}.weight"].shape[-1] // 2)
        return functional.batch_norm(
            x, *(w[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias"))
        )

    x = functional.max_pool2d(conv_norm(NORMALISED, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in ("layer1.0", "layer1.1"):
        x = (
            x + conv_norm(conv_norm(x, f"{block}.conv1", f"{block}.bn1").relu(), f"{block}.conv2", f"{block}.bn2")
        ).relu()
    early = registry.pinned_trunk(Trunk("resnet18", Framing(96))).build()({"pixels": PIXELS})["early"]
    np.testing.assert_allclose(early, x.mean((2, 3)), atol=1e-3)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("resnet19", {}, "one of the backbones"),
        ("alexnet", {}, "--nopretrained"),
        ("convnextv2_atto", {"weights": "/no/such/folder"}, "is none"),
        ("convnextv2_atto", {"weights": __file__}, "not a safetensors file"),
        ("resnet18", {"weights": __file__}, "cannot build"),
        ("absent_module:make", {}, "PYTHONPATH"),
        ("os:getpid", {}, "Python's"),
        ("tests.pictures:noise", {}, "without arguments"),
        (f"{OWN}:not_a_model", {}, "built Keras model"),
        (f"{OWN}:with_custom_layer", {}, "--image_size"),
    ],
)
def test_what_cannot_be_built_is_explained(name, options, cause):
    with pytest.raises(EmotionError, match=cause):
        registry.find(name).build(Request(64, **options))
