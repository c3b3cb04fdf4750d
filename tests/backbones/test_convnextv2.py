import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf
import torch
import transformers

from emotion_tf.backbones import convnextv2, registry, weights
from emotion_tf.backbones.spec import Request
from emotion_tf.errors import EmotionError

STAGES = ("scene", "facial_expression")
PIXELS = np.random.default_rng(0).uniform(0, 255, (2, 64, 64, 3)).astype("f4")
# The paper's Table 1, in millions, with its ImageNet classifier.
PARAMETERS = {"atto": 3.7, "femto": 5.2, "pico": 9.1, "nano": 15.6, "tiny": 28.6, "base": 89, "large": 198, "huge": 660}


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """Atto with every weight random, GRN's scale and bias included, and the folder that holds them."""
    torch.manual_seed(0)
    config = transformers.ConvNextV2Config(depths=[2, 2, 6, 2], hidden_sizes=[40, 80, 160, 320], layer_norm_eps=1e-6)
    model, folder = transformers.ConvNextV2ForImageClassification(config).eval(), tmp_path_factory.mktemp("atto")
    for parameter in model.parameters():
        parameter.data += torch.randn_like(parameter) * (0.3 if parameter.squeeze().ndim == 1 else 0.02)
    model.save_pretrained(folder)
    return model.convnextv2, folder


def build(folder, name="convnextv2_atto", **options):
    return registry.find(name).build(Request(64, weights=str(folder), **options))


def test_outputs_and_gradients_match_pytorch(reference):
    model, folder = reference
    theirs = torch.tensor(PIXELS, requires_grad=True)
    normalised = (theirs / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    expected = model(normalised.permute(0, 3, 1, 2), output_hidden_states=True)
    expected.pooler_output[:, :9].sum().backward()

    trunk = build(folder)
    with tf.GradientTape() as tape:
        found = trunk({"pixels": PIXELS})
        total = tf.reduce_sum(found["pooled"][:, :9])
    np.testing.assert_allclose(found["pooled"], expected.pooler_output.detach(), atol=1e-4)
    np.testing.assert_allclose(found["early"], expected.hidden_states[1].mean((2, 3)).detach(), atol=1e-4)
    np.testing.assert_allclose(found["late"], expected.hidden_states[3].mean((2, 3)).detach(), atol=1e-4)

    ours, block = trunk.get_layer("stage1_block1"), model.encoder.stages[0].layers[1]
    pairs = [
        (ours.depthwise, block.dwconv.weight.grad.permute(2, 3, 0, 1)),
        (ours.norm_scale, block.layernorm.weight.grad),
        (ours.expand_bias, block.pwconv1.bias.grad),
        (ours.grn_scale, block.grn.weight.grad.squeeze()),
        (ours.grn_bias, block.grn.bias.grad.squeeze()),
    ]
    for gradient, (_, wanted) in zip(tape.gradient(total, [variable for variable, _ in pairs]), pairs, strict=True):
        np.testing.assert_allclose(gradient, wanted, atol=1e-4 * float(wanted.abs().max()))


def test_stages_s_and_fe_start_as_stage_4_and_own_their_weights(reference):
    trunk = build(reference[1], stages=STAGES)
    before = trunk({"pixels": PIXELS})
    np.testing.assert_array_equal(before["scene"], before["pooled"])
    np.testing.assert_array_equal(before["facial_expression"], before["pooled"])
    trunk.get_layer("scene_stage_block0").grn_scale.assign(np.zeros(1280))
    after = trunk({"pixels": PIXELS})
    assert [np.array_equal(before[name], after[name]) for name in ("pooled", *STAGES)] == [True, False, True]


def test_timms_layout_loads_by_hub_name_from_the_cache(reference, home):
    tensors = {}
    for name, value in safetensors.numpy.load_file(reference[1] / "model.safetensors").items():
        shaped = (
            value.squeeze()
            if "grn" in name
            else value[..., None, None]
            if "pwconv" in name and value.ndim == 2
            else value
        )
        tensors[convnextv2._timm_name(name)] = np.ascontiguousarray(shaped)
    assert {"stem.1.bias", "stages.2.blocks.5.mlp.grn.weight", "stages.1.downsample.1.weight", "head.norm.bias"} < set(
        tensors
    )
    (folder := home / "models/timm/convnextv2_atto.fcmae_ft_in1k").mkdir(parents=True)
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    by_name = weights.tensors_of(registry.find("convnextv2_atto").build(Request(64)))
    for name, value in weights.tensors_of(build(reference[1])).items():
        np.testing.assert_array_equal(by_name[name], value)


def test_another_sizes_weights_are_fatal(reference):
    with pytest.raises(EmotionError, match="do not fit"):
        build(reference[1], "convnextv2_femto")


@pytest.mark.parametrize(("name", "millions"), PARAMETERS.items())
def test_every_size_has_the_published_number_of_parameters(name, millions):
    depths, width, _ = registry.CONVNEXTV2_SIZES[name]
    config = transformers.ConvNextV2Config(depths=depths, hidden_sizes=[width << i for i in range(4)], num_labels=1000)
    with torch.device("meta"):
        assert transformers.ConvNextV2ForImageClassification(config).num_parameters() / 1e6 == pytest.approx(
            millions, 0.01
        )
