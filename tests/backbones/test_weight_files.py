import pytest

from emotion_tf.backbones import weight_files
from emotion_tf.errors import EmotionError


def test_a_missing_places365_file_is_named_with_its_address_and_the_way_round():
    with pytest.raises(EmotionError, match=r"mit.edu/models_places365/resnet50_places365.pth.tar.*--context_weights= "):
        weight_files.locate("resnet50_places365.pth.tar")
