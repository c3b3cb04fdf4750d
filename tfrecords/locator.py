"""Opens a picture of labelled people: clips their boxes to it, and finds their faces."""

import dataclasses
import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from emotion_tf.errors import PictureError
from emotion_tf.media import boxes, images
from emotion_tf.tfrecords.listing import Example, PersonBox

if TYPE_CHECKING:
    from emotion_tf.detection.faces import Face

# Raised whenever a person would get another box or face.
_VERSION = 3


@dataclasses.dataclass(frozen=True, slots=True)
class StoredFace:
    """`grey` is the paper's crop as plain bytes, and `portrait` a JPEG."""

    box: np.ndarray
    grey: bytes
    portrait: bytes

    @classmethod
    def of(cls, face: "Face") -> "StoredFace":
        Image.fromarray(face.portrait).save(file := io.BytesIO(), "JPEG", quality=95, subsampling=0)
        return cls(face.box, face.pixels.tobytes(), file.getvalue())


@dataclasses.dataclass(frozen=True, slots=True)
class Located:
    """`box` is in fractions of the picture."""

    box: np.ndarray
    clipped: bool
    face: StoredFace | None

    def fields(self) -> dict[str, Any]:
        """As a record holds them."""
        face = self.face or StoredFace(np.full(4, np.nan, "f4"), b"", b"")
        return {"box": self.box, "face_box": face.box, "face": face.grey, "portrait": face.portrait}


class Locator:
    def __init__(self) -> None:
        from emotion_tf.detection import faces

        self._faces = faces.finder()
        self.identity = (_VERSION, self._faces is not None)

    def __call__(self, root: Path, examples: Sequence[Example]) -> tuple[images.Picture, list[Example], list[Located]]:
        """The picture, and those of its people whose box covers some of it."""
        people, path = [example.person for example in examples if example.person], root / examples[0].path
        picture = _rebuilt(root, path, people) if people[0].frame else images.decode(path, images.DETAIL_SIDE)
        size, given = (picture.width, picture.height), np.array([person.box for person in people])
        given = boxes.in_pixels(given, size) if people[0].in_fractions else given
        fractions = boxes.as_fractions(given, size)
        inside = np.flatnonzero(boxes.area(fractions) > 0).tolist()
        clipped = [bool(((box < 0) | (box > np.tile(size, 2))).any()) for box in given]
        faces = self._faces(picture.image, fractions[inside]) if self._faces else [None] * len(inside)
        located = [
            Located(fractions[row], clipped[row], StoredFace.of(face) if face else None)
            for row, face in zip(inside, faces, strict=True)
        ]
        return picture, [examples[row] for row in inside], located


def _rebuilt(root: Path, path: Path, people: Sequence[PersonBox]) -> images.Picture:
    """A shrunken picture at its first size, with each body's sharper crop laid in its place."""
    size = people[0].frame
    assert size
    scale = min(images.DETAIL_SIDE / min(size), 1)
    image = _array_image(path).resize((max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)))
    for person in sorted(people, key=lambda person: -boxes.area(np.array(person.box))):
        left, top, right, bottom = map(
            round, boxes.in_pixels(boxes.as_fractions(np.array(person.box), size), image.size)
        )
        if person.crop and right > left and bottom > top and (root / person.crop).is_file():
            image.paste(_array_image(root / person.crop).resize((right - left, bottom - top)), (left, top))
    return images.Picture(image, *size, plain_jpeg=False)


def _array_image(path: Path) -> Image.Image:
    try:
        return images.decode(np.load(path, allow_pickle=False)).image
    except FileNotFoundError:
        raise PictureError("no such file", "missing") from None
    except (OSError, ValueError, EOFError) as error:
        raise PictureError(f"the array is damaged: {error}") from error
