"""`emotion_tf.to_frame`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from emotion_tf.inference import formats
from emotion_tf.results import Prediction

if TYPE_CHECKING:
    import pandas


def to_frame(predictions: Prediction | Iterable[Prediction], people: bool = False) -> "pandas.DataFrame":
    """A row for each picture, or with `people` for each person, under the names of CSV's columns."""
    import pandas

    rows = []
    for prediction in [predictions] if isinstance(predictions, Prediction) else predictions:
        if people:
            rows += formats.rows(prediction) if prediction.people else []
        else:
            count = {} if prediction.people is None else {"people": len(prediction.people)}
            rows.append(formats.flatten(prediction.to_dict() | count))
    # A file name that is not UTF-8 does not fit in Arrow's strings, which pandas would otherwise infer.
    with pandas.option_context("future.infer_string", False):
        return pandas.DataFrame(rows)
