import collections

import numpy as np
import pytest
from sklearn import metrics

from emotion_tf.errors import EmotionError
from emotion_tf.tfrecords import agreement
from tests.tables import rows


def shares(listing):
    return np.array([next(iter(example.votes.values())) for example in listing.examples])


def agreed(listing):
    return agreement.of(listing.targets[0], listing.examples)


@pytest.mark.parametrize(
    ("text", "flags", "raters"),
    [
        ("path,awe,fear\n0,3,1\n1,0,4\n2,1,3\n", {}, 4),
        ("path,awe,fear,Total\n0,3,1,4\n1,,4,4\n2,1,3,4\nTotal,4,8,12\n", {}, 4),
        ("path,awe,fear\n0,3,1\n1,0,7\n2,1,3\n", {"vote_columns": "awe,fear"}, 5),
        ("path,awe,fear\n0,3,0\n0,0,1\n1,0,4\n2,1,3\n", {"vote_columns": "awe,fear"}, 4),
        ("path,awe,fear\n0,0.75,0.25\n1,0,1\n2,0.25,0.75\n", {}, None),
        ("path,awe,fear\n0,75%,25%\n1,0%,100%\n2,25%,75%\n", {}, None),
        ("path,awe,fear\n0,75,25\n1,0,100\n2,25,75\n", {}, None),
        ("path,a,b,c,d\n0,awe,awe,awe,fear\n1,fear,,,\n2,fear,awe,fear,Fear\n", {"vote_columns": "a,b,c,d"}, 3),
        ("path,mood\n" + "0,awe\n" * 3 + "0,fear\n1,fear\n2,awe\n" + "2,fear\n" * 3, {}, 3),
    ],
)
def test_every_form_of_votes_gives_the_same_shares(read, text, flags, raters):
    listing = read(text, **flags)
    assert [target.classes for target in listing.targets] == [("awe", "fear")]
    np.testing.assert_allclose(shares(listing), [[0.75, 0.25], [0, 1], [0.25, 0.75]])
    assert [list(labels.values()) for _, labels in rows(listing)] == [[[0]], [[1]], [[1]]]
    assert agreed(listing).get("raters") == raters


def test_ranks(read):
    listing = read("path,a,b\n0,fear,awe\n1,awe,awe\n2,fear,\n", ranked_columns="a,b")
    np.testing.assert_allclose(shares(listing), [[0.3, 0.7], [1, 0], [0, 1]])


def test_a_rater_has_one_voice_however_many_rows(read):
    np.testing.assert_allclose(shares(read("path,rater,mood\n0,a,x\n0,a,x\n0,a,x\n0,b,z\n")), [[0.5, 0.5]])


def test_an_unnamed_column_of_raters_is_doubt(read):
    text = "path,who,mood\n" + "".join(f"{i},{who},awe\n" for i in range(5) for who in ("ann", "bo"))
    with pytest.raises(EmotionError, match="--rater_column=who"):
        read(text)
    assert [target.name for target in read(text, rater_column="who").targets] == ["mood"]


def test_a_row_for_each_class_of_a_picture_is_one_list(read):
    listing = read("path,tag\n0,a\n0,b\n0,c\n1,b\n", multilabel_columns="tag")
    assert [labels["tag"] for _, labels in rows(listing)] == [[1, 1, 1], [0, 1, 0]]


def test_agreement_on_classes_equals_a_count_by_hand(read):
    answers = np.random.default_rng(0).choice(list("abc"), (5, 6))
    listing = read("path,rater,mood\n" + "".join(f"{i},{r},{name}\n" for (i, r), name in np.ndenumerate(answers)))
    credit = []
    for (picture, rater), name in np.ndenumerate(answers):
        others = collections.Counter(np.delete(answers[picture], rater))
        leading = [other for other, count in others.items() if count == max(others.values())]
        credit.append((name in leading) / len(leading))
    assert agreed(listing) == pytest.approx({"raters": 6, "top1": np.mean(credit)})


def test_numbers_pool_into_a_mean(read):
    answers = np.random.default_rng(0).integers(1, 8, (5, 3))
    listing = read("path,worker,valence\n" + "".join(f"{i},{r},{x}\n" for (i, r), x in np.ndenumerate(answers)))
    np.testing.assert_allclose([labels["valence"][0] for _, labels in rows(listing)], answers.mean(axis=1))
    own, others = answers.ravel(), np.array([np.delete(answers[i], r).mean() for i, r in np.ndindex(5, 3)])
    expected = {"raters": 3, "pearson_r": np.corrcoef(own, others)[0, 1], "mae": np.abs(own - others).mean()}
    assert agreed(listing) == pytest.approx(expected)


def test_lists_pool_into_a_share_for_each_class(read):
    listing = read("path,rater,tags\n0,x,a;b\n0,y,a\n0,z,a;c\n1,x,b\n1,y,b;c\n1,z,\n")
    np.testing.assert_allclose(shares(listing), [[1, 1 / 3, 1 / 3], [0, 1, 0.5]])
    assert [labels["tags"] for _, labels in rows(listing)] == [[1, 0, 0], [0, 1, 1]]
    own = [1, 1, 0, 1, 0, 0, 1, 0, 1, 0, 1, 0, 0, 1, 1]
    others = [1, 0, 1, 1, 1, 1, 1, 1, 0, 0, 1, 1, 0, 1, 0]
    assert agreed(listing) == pytest.approx({"raters": 2.5, "f1": metrics.f1_score(others, own)})


@pytest.mark.parametrize(
    ("header", "box", "flags"),
    [
        ("x1,y1,x2,y2", "4,2,12,10", {}),
        ("X_min,Y_min,X_max,Y_max", "4,2,12,10", {}),
        ("bbox_x,bbox_y,bbox_width,bbox_height", "4,2,8,8", {}),
        ("box", '"[4, 2, 12, 10]"', {}),
        ("bbox", "4 2 8 8", {"box_format": "xywh"}),
        ("where", '"(4.0,2.0,12.0,10.0)"', {"box_columns": "where"}),
    ],
)
def test_boxes_in_each_form(read, header, box, flags):
    listing = read(f"path,{header},mood,gender,age\n0,{box},calm,f,31\n", **flags)
    assert [(x.person.box, list(x.labels)) for x in listing.examples] == [((4, 2, 12, 10), ["mood"])]


def test_a_box_that_cannot_be_corners_is_doubt(read):
    with pytest.raises(EmotionError, match=r"line 3.*--box_format=xywh"):
        read("path,bbox,mood\n0,1 1 9 9,calm\n1,12 2 8 8,calm\n")


def test_raters_boxes_pool_by_overlap_but_one_raters_never_do(read):
    lines = ["a,0,0,10,10,x", "a,1,0,11,10,z", "b,0,0,10,8,x", "b,14,0,20,8,z"]
    listing = read("path,rater,x1,y1,x2,y2,mood\n" + "".join(f"0,{line}\n" for line in lines))
    assert [x.person.box for x in listing.examples] == [(0, 0, 10, 9), (1, 0, 11, 10), (14, 0, 20, 8)]
