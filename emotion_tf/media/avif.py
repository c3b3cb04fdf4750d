"""What an AVIF file says of its picture and Pillow does not pass on: its colour codes, and its crop."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from emotion_tf.media.colours import Codes


class Properties(NamedTuple):
    codes: Codes | None = None
    crop: tuple[int, int, int, int] | None = None


def properties(content: bytes, size: tuple[int, int]) -> Properties:
    """Those of the primary item, in a file that Pillow has accepted. The crop comes before any turn."""
    found = Properties()
    for kind, body in _of_primary_item(memoryview(content)):
        if kind == b"colr" and body[:4] == b"nclx":
            found = found._replace(codes=Codes(*struct.unpack_from(">HH", body, 4)))
        elif kind == b"clap":
            found = found._replace(crop=_crop(body, size))
    return found


def _crop(aperture: memoryview, size: tuple[int, int]) -> tuple[int, int, int, int] | None:
    """It is four fractions: a width, a height, and the centre's offsets. One that does not fit is ignored."""
    terms = struct.unpack_from(">8i", aperture)
    width, height, right, down = (top / (bottom or 1) for top, bottom in zip(terms[::2], terms[1::2], strict=True))
    left, top = int((size[0] - width) / 2 + right), int((size[1] - height) / 2 + down)
    box = left, top, left + round(width), top + round(height)
    return box if 0 <= box[0] < box[2] <= size[0] and 0 <= box[1] < box[3] <= size[1] else None


def _of_primary_item(file: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    meta = dict(_boxes(dict(_boxes(file)).get(b"meta", file[:0])[4:]))
    if b"pitm" not in meta:  # An animation need not have a still picture.
        return
    primary, groups = int.from_bytes(meta[b"pitm"][4:]), list(_boxes(meta[b"iprp"]))
    listed = list(_boxes(dict(groups)[b"ipco"]))
    for links in (body for kind, body in groups if kind == b"ipma"):
        id_bytes, index_bytes, at = 4 if links[0] else 2, 1 + links[3] % 2, 8
        while at < len(links):
            item, start = int.from_bytes(links[at : at + id_bytes]), at + id_bytes + 1
            at = start + links[start - 1] * index_bytes
            for place in range(start, at, index_bytes) if item == primary else ():
                # An index counts from 1, and its top bit is a flag.
                if index := int.from_bytes(links[place : place + index_bytes]) % 2 ** (8 * index_bytes - 1):
                    yield listed[index - 1]


def _boxes(content: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(content) >= 8:
        (length, kind), start = struct.unpack_from(">I4s", content), 8
        if length == 1:
            length, start = int.from_bytes(content[8:16]), 16
        length = length or len(content)
        yield kind, content[start:length]
        content = content[max(length, start) :]
