"""Gives the people in videos' frames their tracks."""

import dataclasses
import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from emotion_tf.backbones import registry
from emotion_tf.inference.analysis import Analysis
from emotion_tf.manifest import BODY

if TYPE_CHECKING:
    from emotion_tf.inference.people_reader import PeopleReader


def with_tracks(reader: "PeopleReader", analyses: Iterable[Analysis]) -> Iterator[Analysis]:
    """Takes finished analyses, in order. Each video gets a tracker of its own, so nothing links two files."""
    body = reader.model.manifest.trunks.get(BODY)
    # The tracker knows how alike one person's features are only for this backbone.
    by_features = body is not None and body.backbone == registry.DEFAULT
    video, time = None, math.inf
    for analysis in analyses:
        job, people = analysis.job, analysis.prediction.people
        if job.timestamp is not None and analysis.image and people is not None:
            if analysis.video != video or job.timestamp < time:
                from emotion_tf.detection.tracking import Tracker

                track = Tracker()
            video, time = analysis.video, job.timestamp
            looks = (reader.views(analysis, person)[BODY] for person in range(len(people)))
            features = [analysis.features[look]["pooled"] for look in looks] if by_features else None
            numbers = track(time, analysis.image, [subject.box for subject in analysis.subjects], features)
            people = [dataclasses.replace(x, track=number) for x, number in zip(people, numbers, strict=True)]
            analysis.prediction = dataclasses.replace(analysis.prediction, people=people)
        yield analysis
