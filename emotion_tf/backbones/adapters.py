"""Low-rank adapters (Hu et al., 2021, arXiv:2106.09685) as they are stored, and as they join a network's weights.

A file holds a table of positions and, for each adapted dense layer, `down` and `up`, whose product is added to its
kernel, and `shift`, which is added to its bias.
"""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

import safetensors.numpy

from emotion_tf.errors import EmotionError
from emotion_tf.vectors import Vectors

if TYPE_CHECKING:
    import keras

FILE_NAME = "adapters.safetensors"
SHIPPED = Path(__file__).parents[1] / "shipped" / "fast_trunk" / FILE_NAME
POSITIONS = "positions"
PARTS = ("down", "up", "shift")


def checksum(path: Path) -> str:
    if not path.is_file():
        raise EmotionError(f"the fast trunk's file {path} is missing: install emotion-tf again")
    return hashlib.sha256(path.read_bytes()).hexdigest()


def read(path: Path, expected: str = "") -> Vectors:
    """`expected` is the checksum that a run has recorded, if any."""
    if checksum(path) != expected and expected:
        raise EmotionError(
            f"{path} is damaged, or is not the file that this model was trained on: its checksum differs"
        )
    try:
        return {name: value.astype("f4") for name, value in safetensors.numpy.load_file(path).items()}
    except safetensors.SafetensorError as error:
        raise EmotionError(f"{path} is damaged ({error}): install emotion-tf again") from error


def serialise(learned: Vectors) -> bytes:
    return safetensors.numpy.save({name: value.astype("f2", order="C") for name, value in learned.items()})


def fold(network: "keras.Model", learned: Vectors) -> None:
    """Adds to the weights of those adapted layers that the network has. After that, adapters cost no time."""
    for layer in network.layers:
        if f"{layer.name}/{PARTS[0]}" in learned:
            down, up, shift = (learned[f"{layer.name}/{part}"] for part in PARTS)
            kernel, bias = layer.get_weights()
            layer.set_weights([kernel + down @ up, bias + shift])
