"""Text in any script: DejaVu Sans, which Matplotlib ships, and the system's fonts for the letters that it lacks."""

import contextlib
import functools
import importlib.util
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from PIL import ImageDraw, ImageFont

from emotion_tf.system.progress import log

_MATPLOTLIB = Path(str(getattr(importlib.util.find_spec("matplotlib"), "origin", ""))).parent
_USUAL = str(_MATPLOTLIB / "mpl-data/fonts/ttf/DejaVuSans.ttf")


def line_height(size: int) -> int:
    return round(size * 1.35)


def width(text: str, size: int) -> float:
    return sum(font.getlength(run) for font, run in _runs(text, size))


def write(pen: ImageDraw.ImageDraw, corner: tuple[float, float], text: str, size: int, ink: str = "black") -> None:
    """One line, from its top left corner."""
    left, top = corner
    for font, run in _runs(text, size):
        pen.text((left, top + size), run, ink, font, anchor="ls")
        left += font.getlength(run)


def wrapped(text: str, size: int, room: float) -> list[str]:
    """Lines that fit. They break after a comma if they can, else between words, else anywhere."""

    def pieces(text: str, patterns: tuple[str, ...]) -> Iterator[str]:
        for piece in re.findall(patterns[0], text):
            yield from pieces(piece, patterns[1:]) if patterns[1:] and width(piece, size) > room else [piece]

    lines = [""]
    for piece in pieces(legible(text), (r".+?(?:, |$)", r".+?(?: |$)", ".")):
        if lines[-1] and width((lines[-1] + piece).rstrip(), size) > room:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def legible(text: str) -> str:
    """Letters that no font here has become their codes, since empty boxes would make all names look alike."""
    text = " ".join(text.split())
    return "".join(letter if _font_file(letter) else ascii(letter)[1:-1] for letter in text)


def font_files(text: str) -> list[str]:
    return list(dict.fromkeys([_USUAL, *filter(None, map(_font_file, text))]))


def _runs(text: str, size: int) -> Iterator[tuple[ImageFont.FreeTypeFont, str]]:
    for file, letters in itertools.groupby(legible(text), _font_file):
        yield _font(file, size), "".join(letters)


_font = functools.cache(ImageFont.truetype)
# A word's letters are joined only within one font, so those that have served are asked first.
_in_use = [_USUAL]


@functools.cache
def _font_file(letter: str) -> str | None:
    if letter.isascii():
        return _USUAL if letter.isprintable() else None
    for file in itertools.chain(_in_use, _installed()):
        if ord(letter) in _letters_of(file):
            _in_use.extend({file} - set(_in_use))
            return file
    _warn_of_fonts()
    return None


def _installed() -> Iterator[str]:
    """Looked for anew, since Matplotlib's own list misses a font that was installed after it."""
    from matplotlib import font_manager

    def plainest_first(file: str) -> tuple[bool, bool, int, str]:
        name = Path(file).stem.lower()
        return bool(re.search("bold|italic|oblique|light|thin|black", name)), "sans" not in name, len(name), file

    files = sorted(font_manager.findSystemFonts(), key=plainest_first)
    yield from (file for file in files if "lastresort" not in file.lower())


@functools.lru_cache(maxsize=16)
def _letters_of(file: str) -> frozenset[int]:
    from matplotlib import ft2font

    with contextlib.suppress(OSError, RuntimeError):
        ImageFont.truetype(file)  # Fails on fonts of bitmaps, as emoji come.
        return frozenset(ft2font.FT2Font(file).get_charmap())
    return frozenset()


@functools.cache
def _warn_of_fonts() -> None:
    log.warning(
        "No font here has some of the labels' letters, so drawings show their codes. Install one, such as Noto."
    )
