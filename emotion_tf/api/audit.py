"""`emotion_tf.audit`."""

import os
from typing import Any, Unpack

from emotion_tf.api.keywords import Location, Names, SourceKeywords, check_known
from emotion_tf.data import preparing
from emotion_tf.system import framework, parallel
from emotion_tf.tfrecords.options import SourceOptions


def audit(
    data: Location,
    output: Location | None = None,
    *,
    overwrite: bool = False,
    targets: Names = (),
    adviser: Location | None = "auto",
    engine: str = "auto",
    **keywords: Unpack[SourceKeywords],
) -> dict[str, Any]:
    """Judges each label by a model that never saw its picture. `labels` in the result has the likeliest wrong first.

    `output` is a .csv file for all the labels, or an .html file for the most doubted, with their pictures.
    """
    check_known(keywords, SourceKeywords)
    parallel.limit(None)
    framework.configure()
    from emotion_tf.evaluation import audit, audit_page, cells, reports

    file = reports.checked_table(output, (".csv", ".html"), overwrite, data) if output else None
    labelled = preparing.open_or_prepare(os.path.expanduser(data), SourceOptions.of(**keywords), for_training=False)
    wanted = targets.split(",") if isinstance(targets, str) else targets
    found = audit.run(labelled, wanted, os.path.expanduser(adviser) if adviser else None, engine)
    if file and file.suffix.lower() == ".csv":
        cells.save(found.report["labels"], file)
    elif file:
        audit_page.save(found, file)
    return found.report
