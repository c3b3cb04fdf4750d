"""The flags that say how labelled data is read."""

from absl import flags

from emotion_tf.bin.shared_flags import from_flags, numbers
from emotion_tf.errors import EmotionError
from emotion_tf.tfrecords.layouts import SourceOptions
from emotion_tf.tfrecords.splits import Fractions
from emotion_tf.tfrecords.table import TableOptions


def define_source(values: flags.FlagValues) -> None:
    flags.DEFINE_string("path_column", None, "A table's column of picture paths.", values)
    flags.DEFINE_string("split_column", None, "A table's column that says train, val or test.", values)
    flags.DEFINE_string("group_column", None, "A table's column whose equal rows stay in one split.", values)
    flags.DEFINE_string(
        "group_pattern", None, "A regular expression; paths with equal matches stay in one split.", values
    )
    flags.DEFINE_list("class_columns", [], "Columns that hold one class.", values)
    flags.DEFINE_list("multilabel_columns", [], "Columns that list several classes, or say yes or no for one.", values)
    flags.DEFINE_list("number_columns", [], "Columns that hold numbers.", values)
    flags.DEFINE_list("ignore_columns", [], "Columns that are not labels.", values)
    flags.DEFINE_list(
        "rating_scale", None, "LOW,HIGH of a table's valence, arousal and dominance, to map onto 1 to 10.", values
    )
    flags.DEFINE_float("val_fraction", Fractions.val, "The share for val, where the data has no split.", 0, 1, values)
    flags.DEFINE_float(
        "test_fraction", Fractions.test, "The share for test, where the data has no split.", 0, 1, values
    )


def source_options(values: flags.FlagValues) -> SourceOptions:
    scale = numbers(values, "rating_scale", 2)
    if scale and not scale[0] < scale[1]:
        raise EmotionError("expected --rating_scale=LOW,HIGH with LOW below HIGH")
    table = from_flags(TableOptions, values, rating_scale=scale)
    return SourceOptions(table, Fractions(values.val_fraction, values.test_fraction), values.group_pattern)
