"""The page's files, and its own form of an answer. The server keeps nothing, so an answer brings all it needs."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from emotion_tf.drawing import report_html, report_thumbnails
from emotion_tf.drawing.report_selection import MAX_PICTURES
from emotion_tf.errors import PictureError
from emotion_tf.inference.schema import Field
from emotion_tf.labels import DIMENSIONS
from emotion_tf.media import files
from emotion_tf.serving.admission import Ticket
from emotion_tf.serving.limits import BadRequest
from emotion_tf.serving.query import Query
from emotion_tf.serving.uploads import Uploads, csv_of

_PAGE = Path(__file__).with_name("page")


def static_files(name: str, uploads: Uploads) -> dict[str, tuple[str, str]]:
    """Each route's text and media type. The script holds an empty report, which it can fill with the server gone."""
    about = {
        "model": name,
        "onlyPeople": uploads.model.manifest.head.is_mbn,
        "takesWords": uploads.takes_words,
        "maxMegabytes": uploads.limits.max_megabytes,
        "maxFiles": MAX_PICTURES,
        "suffixes": [*files.PICTURE_SUFFIXES, *files.VIDEO_SUFFIXES],
        "report": report_html.around_data(),
    }
    script = f"{report_html.script()}{report_html.script(_PAGE)}new Page({json.dumps(about)});\n"
    return {
        "/": ((_PAGE / "index.html").read_text(encoding="utf-8"), "text/html"),
        "/page.js": (script, "text/javascript"),
        "/page.css": (report_html.style() + report_html.style(_PAGE), "text/css"),
    }


def answer(uploads: Uploads, parameters: Mapping[str, str], body: bytes, ticket: Ticket) -> dict[str, Any]:
    """One file's records, with a thumbnail for each, and their CSV without and with the columns of video.

    Beside an upload's query, `name` is the file's, `among` counts the pictures that the page will hold, and `error`
    says why the page could not send it.
    """
    rest = dict(parameters)
    name, among, error = rest.pop("name", ""), rest.pop("among", "1"), rest.pop("error", None)
    if not (among.isdecimal() and len(among) < 9):
        raise BadRequest(f"expected a count in among; got {among!r:.100}")
    query, predictions, thumbnails = Query.parse(rest.items()), [], []
    for analysis in uploads.analyses([(name, PictureError(error) if error else body)], query, ticket):
        frames = 0 if analysis.job.timestamp is None else uploads.limits.max_frames
        image, side = analysis.detail or analysis.image, report_thumbnails.side_for(int(among) + frames)
        predictions.append(analysis.prediction)
        thumbnails.append(image and report_thumbnails.thumbnail(image, side))
    schemas = [uploads.schema(query, timed) for timed in (False, True)]
    return {
        "records": [prediction.to_dict() for prediction in predictions],
        "images": thumbnails,
        "csv": [csv_of(predictions, schema) for schema in schemas],
        "scales": {"picture": _scales(schemas[0].picture), "person": _scales(schemas[0].person or ())},
    }


def _scales(fields: Sequence[Field]) -> dict[str, Any]:
    """Ratings that were learned in a table's own units have none."""
    return {field.name: field.scale or field.target.bounds for field in fields if field.name in DIMENSIONS}
