"""An audit as one HTML file, with the most doubted pictures inside. It has no script, and fetches nothing."""

import html
import string
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ImageDraw

from emotion_tf.data import rows
from emotion_tf.drawing import report_pictures, report_thumbnails
from emotion_tf.evaluation import cells, reports
from emotion_tf.evaluation.audit import PRIOR_DOUBT, Audit
from emotion_tf.media import boxes, images
from emotion_tf.system import atomic

MOST_SHOWN = 300
_SIDE = 360
_LONGEST_TEXT = 400
_PAGE = string.Template("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Labels to check</title>
<style>
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif; }
body { max-width: 80rem; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere; }
body > p { max-width: 48rem; }
summary { cursor: pointer; }
pre { overflow-x: auto; }
ol { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, minmax(14rem, 1fr)); padding: 0; }
li { list-style: none; border: 1px solid #8886; border-radius: 6px; overflow: hidden; break-inside: avoid; }
img { display: block; width: 100%; height: 14rem; object-fit: contain; background: #8882; }
dl { display: grid; grid-template-columns: auto 1fr; gap: 0 0.6rem; margin: 0.6rem; }
dt { opacity: 0.7; white-space: nowrap; }
dd { margin: 0; font-weight: 600; }
li p { margin: 0.6rem; font-size: 0.85rem; }
</style>
<h1>Labels to check</h1>
<p>$summary</p>
<p>Each label was judged by a model that never saw its picture. That model makes mistakes too, so trust your eyes.</p>
<details><summary>How well the model agrees with your labels</summary><pre>$figures</pre></details>
<ol>
$cards
</ol>
</html>
""")


def save(audit: Audit, output: Path) -> None:
    entries = audit.report["labels"]
    doubted = [entry for entry in entries if entry["doubt"] > PRIOR_DOUBT]
    shown, several = doubted[:MOST_SHOWN], len(audit.report["targets"]) > 1
    thumbnails = dict(_thumbnails(audit.parts, audit.rows[: len(shown)]))
    # The folders that all paths share tell a reader only of the sender's disk.
    shared = len(report_pictures.shared_folder(entries))
    cards = [
        _card(rank, entry, "/".join(report_pictures.parts_of(entry["path"])[shared:]), thumbnails[row], several)
        for rank, (entry, row) in enumerate(zip(shown, audit.rows, strict=False), 1)
    ]
    summary = f"Of {len(entries):,} labels, the model doubts {len(doubted):,}. "
    if len(shown) < len(doubted):
        summary += f"Here are the {len(shown)} likeliest to be wrong; an audit written as CSV lists them all."
    elif shown:
        summary += "The likeliest to be wrong come first."
    figures = html.escape(reports.describe_audit(audit.report))
    page = _PAGE.substitute(summary=summary, figures=figures, cards="\n".join(cards))
    with atomic.staged(output) as scratch:
        scratch.write_bytes(page.encode(errors="replace"))


def _thumbnails(parts: Sequence[rows.Rows], wanted: Sequence[int]) -> Iterator[tuple[int, str]]:
    """By row. They come from the records, so they are what was judged, wherever the files are now."""
    chosen = np.isin(np.arange(sum(map(len, parts))), wanted)
    masks = np.split(chosen, np.cumsum(list(map(len, parts)))[:-1])
    numbers = iter(np.flatnonzero(chosen).tolist())
    for record in rows.records_of([part.where(mask) for part, mask in zip(parts, masks, strict=True)]):
        picture = images.decode(record.encoded, _SIDE).image
        picture.thumbnail((_SIDE, _SIDE))
        for place in range(record.rows):
            image = picture.copy()
            if len(record.boxes):
                for colour, width in (("black", 5), ("yellow", 3)):
                    box = boxes.in_pixels(record.boxes[place], image.size).tolist()
                    ImageDraw.Draw(image).rectangle(box, outline=colour, width=width)
            yield next(numbers), report_thumbnails.thumbnail(image, _SIDE)


def _card(rank: int, entry: Mapping[str, Any], path: str, thumbnail: str, names_target: bool) -> str:
    facts = {"Column": entry["target"]} if names_target else {}
    facts |= {"Labelled": cells.spoken(entry["label"])}
    if isinstance(entry["label"], list):
        changes = {"Remove?": ("label", "suggested"), "Add?": ("suggested", "label")}
        for title, (has, lacks) in changes.items():
            if names := [name for name in entry[has] if name not in entry[lacks]]:
                facts[title] = cells.spoken(names)
    else:
        facts["Suggested"] = cells.spoken(entry["suggested"])
    facts["Doubt"] = f"{entry['doubt']:.2f}"
    listed = "".join(f"<dt>{title}</dt><dd><bdi>{_text(fact)}</bdi></dd>" for title, fact in facts.items())
    person = f", person {entry['person']}" if "person" in entry else ""
    return (
        f'<li><img src="{thumbnail}" alt="{_text(path)}"><dl>{listed}</dl>'
        f"<p>{rank}. <bdi>{_text(path)}</bdi>{person}</p></li>"
    )


def _text(text: str) -> str:
    return html.escape(text if len(text) <= _LONGEST_TEXT else f"…{text[-_LONGEST_TEXT:]}")
