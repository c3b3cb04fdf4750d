"""`emotion_tf.evaluate`."""

import os
from pathlib import Path
from typing import Any, Unpack

from emotion_tf.api.keywords import Location, SourceKeywords, check_known
from emotion_tf.data import preparing
from emotion_tf.models.fast import open_model
from emotion_tf.system import framework, parallel
from emotion_tf.tfrecords.options import SourceOptions


def evaluate(
    data: Location,
    model: Location = "picture",
    *,
    split: str | None = None,
    output: Location | None = None,
    rows: Location | None = None,
    overwrite: bool = False,
    engine: str = "auto",
    fast: bool = False,
    **keywords: Unpack[SourceKeywords],
) -> dict[str, Any]:
    """Scores a model on held-out labelled pictures, and returns the report that `output` is given as JSON.

    `rows` is a CSV file to write, with each picture's path, label, answer and scores.
    """
    check_known(keywords, SourceKeywords)
    parallel.limit(None)
    framework.configure()
    from emotion_tf.evaluation import reports, scoring

    if output:
        reports.check_output(Path(output), overwrite)
    table = reports.checked_table(rows, (".csv",), overwrite, data) if rows else None
    folder = open_model(model, fast)
    labelled = preparing.open_or_prepare(os.path.expanduser(data), SourceOptions.of(**keywords), for_training=False)
    report = scoring.evaluate(folder, labelled, split, engine, table)
    if output:
        reports.save(report, Path(output))
    return report
