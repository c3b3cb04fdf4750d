import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from emotion_tf.framing import Framing
from emotion_tf.media import images, tensor_exif, tensor_images
from tests import pictures

PHOTO = Image.open(pictures.TEMPLE).resize((90, 60))
decode = tf.function(
    lambda x: tensor_images.decode(x, 448), input_signature=[tf.TensorSpec((), tf.string)], autograph=False
)
orientation = tf.function(tensor_exif.orientation, input_signature=[tf.TensorSpec((), tf.string)], autograph=False)


def turned(value, endian="<", kind="JPEG"):
    exif = Image.Exif()
    exif.endian, exif[0x010F], exif[0x0112] = endian, "maker", value
    return pictures.encoded(PHOTO, kind, exif=exif, comment=b"Exif")


def see_through(mode):
    image = PHOTO.convert("RGBA")
    image.putalpha(Image.linear_gradient("L").resize(PHOTO.size))
    return image.quantize() if mode == "P" else image.convert(mode)


FILES = {
    **{f"orientation {value}{endian}": turned(value, endian) for value in range(10) for endian in "<>"},
    **{f"orientation {value} {kind}": turned(value, kind=kind) for value in (3, 6) for kind in ("PNG", "WEBP")},
    **{f"{mode} JPEG": pictures.encoded(PHOTO.convert(mode), "JPEG") for mode in ("L", "CMYK")},
    **{f"{mode} PNG": pictures.encoded(see_through(mode)) for mode in ("RGBA", "LA", "P", "L")},
    **{kind: pictures.encoded(PHOTO, kind) for kind in ("GIF", "BMP", "WEBP")},
    "see-through WEBP": pictures.encoded(see_through("RGBA"), "WEBP"),
    "16-bit PNG": pictures.encoded(Image.fromarray(np.asarray(PHOTO.convert("L")).astype(np.uint16) * 257)),
    "large JPEG": pictures.encoded(PHOTO.resize((2400, 1900)), "JPEG"),
}


@pytest.mark.parametrize("name", FILES)
def test_the_graph_sees_what_predict_sees(name):
    picture, (image, size) = images.decode(FILES[name]), decode(FILES[name])
    assert size.numpy().tolist() == [picture.width, picture.height]
    for framing in (Framing(32), Framing(75, crop=True), Framing(64, face=True)):
        assert np.abs(tensor_images.framed(image, framing) - framing.pixels(picture.image)).mean() < 1


@given(st.integers(2, 90), st.binary(min_size=1, max_size=6), st.sampled_from(["JPEG", "PNG", "WEBP"]))
def test_damaged_exif_never_fails_or_hangs(position, junk, kind):
    content = turned(6, kind=kind)
    assert 1 <= orientation(content[:position] + junk + content[position + len(junk) :]) <= 8
