"""A sheet of records' boxes and crops, to check by eye before training."""

import itertools
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from emotion_tf.data import rows
from emotion_tf.data.records import Records
from emotion_tf.labels import Kind
from emotion_tf.media import boxes, images
from emotion_tf.system import atomic

_SHOWN, _COLUMNS, _SIDE, _CAPTION = 48, 4, 160, 18


def draw(records: Records, path: Path) -> None:
    """The first rows of the first split: each picture with its box, then the body and the face as they are cut."""
    part = rows.Rows.of(records, next(iter(records.sizes)))
    cells = [
        (record, place) for record in itertools.islice(rows.records_of([part]), _SHOWN) for place in range(record.rows)
    ]
    width, height = (5 * _SIDE // 2 if records.people else _SIDE) + 8, _SIDE + _CAPTION
    columns = _COLUMNS if records.people else 2 * _COLUMNS
    sheet = Image.new("RGB", (columns * width, -(-min(len(cells), _SHOWN) // columns) * height), "white")
    for row, (record, place) in enumerate(cells[:_SHOWN]):
        cell, image = Image.new("RGB", (width - 8, height), "white"), images.decode(record.encoded).image
        photo = ImageOps.contain(image, (_SIDE, _SIDE))
        if records.people:
            box = record.boxes[place]
            ImageDraw.Draw(photo).rectangle(boxes.in_pixels(box, photo.size).tolist(), outline="lime", width=2)
            cell.paste(boxes.cut_out(image, box).resize((_SIDE, _SIDE)), (_SIDE, 0))
            if face := record.faces[place]:
                cell.paste(rows.face_image(face).resize((_SIDE // 2, _SIDE // 2)), (2 * _SIDE, 0))
        cell.paste(photo)
        ImageDraw.Draw(cell).text((0, _SIDE + 1), _caption(part, row), "black", ImageFont.load_default(12))
        sheet.paste(cell, (row % columns * width, row // columns * height))
    with atomic.staged(path) as scratch:
        sheet.save(scratch, "PNG" if path.suffix.lower() == ".png" else "JPEG")


def _caption(part: rows.Rows, row: int) -> str:
    target = part.records.targets[0]
    label = part.labels[target.name][row]
    if target.kind is Kind.NUMBER:
        return f"{target.name} {label[0]:g}"
    chosen = [index == label[0] for index in range(len(target.classes))] if target.kind is Kind.CLASS else label == 1
    return ", ".join(itertools.compress(target.classes, chosen))
