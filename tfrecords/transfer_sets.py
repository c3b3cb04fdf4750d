"""The sets that A4Net's features are probed on, UnBiasedEmo and SE30K8, each with its fixed classes."""

from pathlib import Path

from emotion_tf.tfrecords import folders, table
from emotion_tf.tfrecords.listing import Listing, with_classes
from emotion_tf.tfrecords.options import TableOptions

UNBIASEDEMO = ("anger", "fear", "joy", "love", "sadness", "surprise")
SE30K8 = ("anger", "disgust", "fear", "happiness", "neutral", "sadness", "negative surprise", "positive surprise")


def read_unbiasedemo(root: Path) -> Listing:
    """`images/<emotion>/<subject>/<file>` (Panda et al., ECCV 2018). It comes without a split."""
    listing = folders.read(root / "images" if (root / "images").is_dir() else root)
    return with_classes(listing, UNBIASEDEMO, f"UnBiasedEmo's images/<emotion>/<subject>/<file> in {root}")


def read_se30k8(source: Path, options: TableOptions) -> Listing:
    """Class folders or a label table, since its pictures were never released (Wei et al., CVPR 2020)."""
    listing = folders.read(source) if source.is_dir() else table.read(source, options)
    return with_classes(listing, SE30K8, f"SE30K8 as class folders or a label table in {source}")
