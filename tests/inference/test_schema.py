import csv
import io

import numpy as np
import pytest

from emotion_tf import EmotionError, Person, Prediction
from emotion_tf.inference import formats, schema
from emotion_tf.inference.question import Question
from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import Architecture, Head, Manifest

TARGETS = (
    Target("mood", Kind.CLASS, ("calm", "Neutral", "unclear")),
    Target("valence", Kind.NUMBER, bounds=(1.0, 10.0)),
    Target("score", Kind.NUMBER),
    Target("kind", Kind.CLASS, ("a", "b")),
    Target("more", Kind.MULTILABEL, ("x", "y")),
)
VALUES = ([0.1, 0.3, 0.6], [9.1], [42], [0.2, 0.8], [0.9, 0.1])
OUTPUTS = {target.name: np.array(values) for target, values in zip(TARGETS, VALUES, strict=True)}


def model(targets=TARGETS, **more):
    return Manifest({}, Head(Architecture.A4NET), targets, "mood", intervals={"valence": 1.8, "score": 5}, **more)


def test_the_csv_header_is_exactly_what_a_full_record_fills():
    fields = schema.fields_of(model())
    faces = schema.expression_fields(model(unclear=0.9))
    person = Person([1] * 4, 1, [1] * 4, track=1, **schema.filled(faces + fields, OUTPUTS))
    found = Prediction("a", 1, 1, timestamp=0, people=[person], note="n", error="e", **schema.filled(fields, OUTPUTS))
    form = formats.as_csv(schema.Schema(fields, faces + fields, timed=True))
    (row,) = csv.DictReader(io.StringIO(form.header + form.lines(found)))
    assert all(row.values()) and row.keys() == formats.rows(found)[0].keys()


def test_a_number_called_score_shows_beside_the_probability():
    fields = schema.fields_of(model())
    form = formats.as_table(schema.Schema(fields))
    assert form.header.split() == ["emotion", "score", "valence", "score", "kind", "path"]
    assert form.lines(Prediction("a", **schema.filled(fields, OUTPUTS))).split() == [
        "unclear",
        "0.60",
        "9.1",
        "42",
        "b",
        "a",
    ]


def test_ratings_and_their_intervals_stay_within_the_scale_that_is_asked_for():
    found = Prediction(**schema.filled(Question.of(rating_scale=(-1, 1)).fields(model()), OUTPUTS)).to_dict()
    assert (found["valence"], found["numbers"]) == (0.8, {"score": 42})
    assert found["intervals"] == {"valence": {"low": 0.4, "high": 1}, "score": {"low": 37, "high": 47}}
    with pytest.raises(EmotionError, match="own units"):
        Question.of(rating_scale=(1, 9)).fields(model((TARGETS[0], Target("valence", Kind.NUMBER))))
    for bad in ((9, 1), (1,), "19", (1, np.inf)):
        with pytest.raises(EmotionError, match="LOW below HIGH"):
            Question.of(rating_scale=bad)


@pytest.mark.parametrize(("limit", "expression"), [(0.5, None), (0.7, "Neutral")])
def test_unclear_is_never_an_answer_and_withholds_an_expression(limit, expression):
    face = model(unclear=limit, neutral_class="Neutral")
    found = schema.filled(schema.expression_fields(face) + schema.fields_of(face), OUTPUTS)
    assert found["scores"] == found["expression_scores"] == {"calm": 0.25, "Neutral": 0.75}
    assert (found["emotion"], found["neutral"], found["expression"]) == ("Neutral", True, expression)


def test_only_the_classes_furthest_past_their_thresholds_are_named():
    target = Target("mood", Kind.MULTILABEL, tuple("abcd"))
    manifest = model((target,), thresholds={"mood": [0.8, 0.1, 0.2, 0.5]}, most_listed=2)
    assert schema.filled(schema.fields_of(manifest), {"mood": np.array([0.9, 0.4, 0.6, 0.4])})["emotions"] == ["c", "b"]


def test_a_persons_expression_is_unhappy_only_on_better_evidence_than_a_crops():
    face = model((Target("mood", Kind.CLASS, ("neutral", "sad", "unclear")),), unclear=0.7)
    found = schema.filled(schema.expression_fields(face) + schema.fields_of(face), {"mood": np.array([0.4, 0.5, 0.1])})
    assert (found["emotion"], found["expression"]) == ("sad", "neutral")
    assert found["expression_scores"] == pytest.approx({"neutral": 2 / 3, "sad": 1 / 3}, abs=1e-5)
