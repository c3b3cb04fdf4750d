"""A file's text, or a workbook's cells as text, before any of it has a meaning."""

import codecs
import re
from pathlib import Path

from emotion_tf.errors import EmotionError
from emotion_tf.system.progress import log

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# What other alphabets look like as Windows-1252: a run of accents, or a capital or a symbol inside a word.
_GARBLED = re.compile(r"[^\0-\x7f]{3}|[a-z](?![ß-ÿœš\xa0\u2013\u2014\u2019\xb4])[^\0-\x7f][^\W\d]|[\0\ufffd]")

Row = tuple[int, list[str]]


def opening(file: Path, size: int) -> str:
    """Enough of a file's start to tell its layout by, in lower case."""
    if not file.is_file():
        return ""
    with file.open("rb") as opened:
        start = opened.read(size)
    return start.decode(_marked(start), errors="replace").lower()


def text_of(file: Path, encoding: str | None = None) -> str:
    """Without an `encoding`, it is Unicode, or else Windows-1252, which Excel saves in the West."""
    content = file.read_bytes()
    try:
        text = content.decode(encoding or _marked(content)).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        if encoding:
            raise EmotionError(f"{file} cannot be read with --encoding={encoding}: {error}") from error
        text = _as_western(file, content)
    if "\0" in text:
        raise EmotionError(f"{file} is not a table, or is UTF-16 without its mark, which --encoding=utf-16-le reads")
    return text


def _marked(content: bytes) -> str:
    return "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def _as_western(file: Path, content: bytes) -> str:
    text = content.decode("cp1252", errors="replace")
    advice = 'save it as "CSV UTF-8", or name its encoding, as in --encoding=cp1251'
    if garbled := _GARBLED.search(text):
        line = text.count("\n", 0, garbled.start()) + 1
        raise EmotionError(f"{file} is not UTF-8 text, and line {line} does not read as Windows-1252 either: {advice}")
    words = dict.fromkeys(word for word in re.split(r"[\s,;|/\"]+", text) if not word.isascii())
    shown = ", ".join(list(words)[:5])
    log.warning(
        "%s is not UTF-8, so its encoding is taken as Windows-1252: %s. If that is wrong, %s", file, shown, advice
    )
    return text


def worksheets(file: Path) -> dict[str, list[Row]]:
    """The filled rows of each visible sheet. A cell that is merged down a column counts in each of its rows."""
    import python_calamine as calamine

    found, tells_merges = {}, file.suffix.lower() != ".ods"
    try:
        with calamine.CalamineWorkbook.from_path(file) as workbook:
            for about in workbook.sheets_metadata:
                if about.visible != calamine.SheetVisibleEnum.Visible or about.typ != calamine.SheetTypeEnum.WorkSheet:
                    continue
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=tells_merges)
                top, left = sheet.start or (0, 0)
                rows = [list(map(_as_text, row)) for row in sheet.to_python(preserve_errors=True)]
                for (first, column), (last, _) in sheet.merged_cell_ranges if tells_merges else ():
                    if first >= top and 0 <= column - left < sheet.width:
                        for row in rows[first - top + 1 : last - top + 1]:
                            row[column - left] = rows[first - top][column - left]
                found[about.name] = [(line, row) for line, row in enumerate(rows, top + 1) if any(row)]
    except calamine.CalamineError as error:
        raise EmotionError(f"{file} is damaged, locked by a password, or not a workbook: {error}") from error
    return found


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"  # As many digits as a spreadsheet shows, and none after a whole number.
    return str(getattr(cell, "value", cell)).strip()  # An error, such as #REF!, has its text in `value`.
