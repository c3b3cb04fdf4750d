"""The flags that say how labelled data is read. Each may also follow one source, as `PATH::flag=value`."""

from absl import flags

from emotion_tf.tfrecords.options import BOX_FORMATS, FLAG_NAMES, SourceOptions
from emotion_tf.tfrecords.splits import Fractions

# These add up when given twice, since the error about doubtful columns shows a flag for each.
_COLUMN_LISTS = {
    "class_columns": "Columns that hold one class. Once any label column is named, no others are read.",
    "multilabel_columns": "Columns that list several classes, or say yes or no for one.",
    "number_columns": "Columns that hold numbers.",
    "vote_columns": "Columns that each hold one class's count or share of the votes, or one rater's class.",
    "ranked_columns": "Columns of classes, the likeliest first; or one column of such lists.",
    "box_columns": "A person's box: four columns, or one that holds four numbers.",
    "ignore_columns": "Columns that are not labels.",
}


def define_reading(values: flags.FlagValues) -> None:
    flags.DEFINE_string("pictures", None, "The folder that holds a table's pictures; else the table's own.", values)
    flags.DEFINE_string("path_column", None, "A table's column of picture paths.", values)
    flags.DEFINE_string("split_column", None, "A table's column that says train, val or test.", values)
    flags.DEFINE_string("group_column", None, "A table's column whose equal rows stay in one split.", values)
    flags.DEFINE_string(
        "group_pattern", None, "A regular expression; paths with equal matches stay in one split.", values
    )
    flags.DEFINE_string("rater_column", None, "A table's column that says who gave each row's labels.", values)
    for name, meaning in _COLUMN_LISTS.items():
        flags.DEFINE_multi_string(name, [], meaning, values)
    flags.DEFINE_enum("box_format", None, BOX_FORMATS, "Whether boxes end in a corner, or a width and height.", values)
    flags.DEFINE_list("missing_values", [], "Cells that mean no answer, such as -99; or none.", values)
    flags.DEFINE_string("sheet", None, "The sheet of a workbook to read.", values)
    flags.DEFINE_string("encoding", None, "A table's encoding, where it is not Unicode or Windows-1252.", values)
    flags.DEFINE_list(
        "rating_scale", None, "LOW,HIGH of a table's valence, arousal and dominance, to map onto 1 to 10.", values
    )
    flags.DEFINE_float("val_fraction", Fractions.val, "The share for val, where the data has no split.", 0, 1, values)
    flags.DEFINE_float(
        "test_fraction", Fractions.test, "The share for test, where the data has no split.", 0, 1, values
    )


def define_source(values: flags.FlagValues) -> None:
    define_reading(values)
    flags.DEFINE_float(
        "weight", 1.0, "How much a set's labels count, as in --data=PATH::weight=0.5.", None, None, values
    )
    flags.DEFINE_list(
        "class_groups", [], "What classes stand for: joy:awe+excitement,sad:sadness, or contempt: for none.", values
    )


def source_options(values: flags.FlagValues) -> SourceOptions:
    return SourceOptions.of(**{name: values[name].value for name in FLAG_NAMES if name in values})
