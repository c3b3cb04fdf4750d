import os

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

from emotion_tf.backbones import registry, taps
from emotion_tf.backbones.spec import Request
from emotion_tf.errors import EmotionError

PIXELS = np.random.default_rng(0).uniform(0, 255, (1, 224, 224, 3)).astype("f4")


@pytest.mark.parametrize(("name", "parameters", "bias"), [("sfer", 1_642_935, 7), ("bfer", 20_582_432, 0)])
def test_the_face_networks_have_the_published_size(name, parameters, bias):
    trunk = registry.find(name).build(Request(48, pretrained=False))
    classifier = trunk.output["pooled"].shape[1] * 7 + bias
    assert sum(np.prod(variable.shape) for variable in trunk.trainable_weights) + classifier == parameters
    with pytest.raises(EmotionError, match=f"--flagfile={name}_fer2013"):
        registry.find(name).build(Request(48))


@pytest.mark.slow
def test_swin_t_equals_transformers(tmp_path):
    (tmp_path / "model.safetensors").symlink_to(registry.find("swin_t").files[0].fetch())
    theirs = transformers.SwinModel.from_pretrained(tmp_path, config=transformers.SwinConfig()).eval()
    normalised = torch.tensor((PIXELS / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float()
    expected = theirs(normalised.permute(0, 3, 1, 2)).pooler_output.detach()
    np.testing.assert_allclose(
        taps.run(registry.pinned_trunk(registry.frozen_trunk("swin_t")).build(), {"pixels": PIXELS})["pooled"],
        expected,
        atol=2e-3,
    )


def test_a_places365_file_is_read_by_its_keys(tmp_path):
    plain = safetensors.torch.load_file(registry.find("resnet18").files[0].fetch())
    plain |= {"conv1.weight": plain["conv1.weight"].flip(1), "fc.weight": torch.zeros(365, 512)}
    safetensors.torch.save_file(plain, tmp_path / "same.safetensors")
    stored = {"epoch": 90, "arch": "resnet18", "state_dict": {f"module.{name}": x for name, x in plain.items()}}
    torch.save(stored, tmp_path / "resnet18_places365.pth.tar", _use_new_zipfile_serialization=False)
    files = (str(tmp_path / "resnet18_places365.pth.tar"), str(tmp_path / "same.safetensors"), None)
    places, same, imagenet = (registry.find("resnet18").build(Request(32, weights=x)).get_weights() for x in files)
    assert all(map(np.array_equal, places, same)) and not np.array_equal(places[0], imagenet[0])


def test_a_pickle_that_would_run_code_is_refused(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"state_dict": MakesAFolder()}, tmp_path / "bad.pth.tar")
    with pytest.raises(EmotionError, match="holds more than"):
        registry.find("resnet18").build(Request(32, weights=str(tmp_path / "bad.pth.tar")))
    assert not (tmp_path / "ran").exists()
