"""Reading a source without preparing it."""

import math

from emotion_tf.tfrecords import layouts
from emotion_tf.tfrecords.options import SourceOptions


def listing_of(source, **flags):
    return layouts.read(layouts.layout_of(source), source, SourceOptions.of(**flags))


def rows(listing):
    return [
        (e.path, {name: [None if math.isnan(v) else v for v in label] for name, label in e.labels.items()})
        for e in listing.examples
    ]
