import math

import pytest

from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind
from emotion_tf.tfrecords import table
from tests import pictures

CLEAN = "path,mood,valence\np/a.jpg,cozy,4.5\np/b c.jpg,eerie,\np/d.jpg,,2.25\n"
EXPECTED = [
    ("p/a.jpg", {"mood": [0], "valence": [4.5]}),
    ("p/b c.jpg", {"mood": [1], "valence": [None]}),
    ("p/d.jpg", {"mood": [None], "valence": [2.25]}),
]


@pytest.fixture
def read(tmp_path):
    pictures.write(tmp_path, ["p/a.jpg", "p/b c.jpg", "p/d.jpg"])

    def run(text, encoding="utf-8", **options):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return table.read(tmp_path / "labels.csv", table.TableOptions(**options))

    return run


def rows(listing):
    return [
        (e.path, {name: [None if math.isnan(v) else v for v in label] for name, label in e.labels.items()})
        for e in listing.examples
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace("4.5", "4,5").replace("2.25", "2,250"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "My labels,,\nExported,2026-01-05,\n,,\n" + CLEAN + ",,\n\n",
        CLEAN.replace("path,mood,valence", "File Name,MOOD, Valence ").replace("p/", "p\\"),
        CLEAN.replace("eerie,", "Eerie ,N/A").replace("\n", ",,\n"),
        ",path,mood,valence\n0,p/a.jpg,cozy,4.5\n1,p/b c.jpg,eerie,\n2,p/d.jpg,,2.25",
        'mood,valence,path\n"cozy","4,5",p/a.jpg\neerie,,"p/b c.jpg"\n,"2,25",p/d.jpg',
    ],
)
def test_tables_as_spreadsheets_save_them_read_like_the_clean_one(read, text):
    assert rows(read(text)) == EXPECTED


def test_spellings_merge_and_the_reading_is_reported(read):
    listing = read(
        "path,mood,id\np/a.jpg,Cozy,1\np/b c.jpg,cozy ,2\np/f.jpg,cozy,6\np/g.jpg,\uff43ozy.,7\n"
        "p/d.jpg,eerie,3\np/e.jpg,,4\n,eerie,5\n"
    )
    assert listing.targets[0].classes == ("cozy", "eerie")
    assert listing.skipped == {"no label": 1, "no path": 1}
    assert listing.notes[1:] == ["mood: one class of 2 (cozy, eerie); 1 missing", "id: ignored"]


@pytest.mark.parametrize(
    "text",
    [
        "path,tags\np/a.jpg,calm; Warm\np/d.jpg,warm\n",
        "path,tags\np/a.jpg,\"['calm', 'warm']\"\np/d.jpg,['warm']\n",
        "path,calm,warm\np/a.jpg,1,TRUE\np/d.jpg,0,yes\n",
    ],
)
def test_several_classes(read, text):
    listing = read(text)
    assert (listing.targets[0].kind, listing.targets[0].classes) == (Kind.MULTILABEL, ("calm", "warm"))
    assert [list(labels.values()) for _, labels in rows(listing)] == [[[1, 1]], [[0, 1]]]


def test_flags_settle_doubt_and_map_the_scale(read):
    text = "path,stars,valence,shoot,set\np/a.jpg,1,1,X,train\np/d.jpg,5,4,x,Validation\n"
    listing = read(
        text, class_columns=("Stars",), number_columns=("valence",), group_column="shoot", rating_scale=(1, 7)
    )
    assert [labels for _, labels in rows(listing)] == [{"stars": [0], "valence": [1]}, {"stars": [1], "valence": [5.5]}]
    assert [(e.group, e.split) for e in listing.examples] == [("x", "train"), ("x", "val")]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("path,stars\np/a.jpg,1\np/d.jpg,5\n", {}, "--class_columns=stars or --number_columns=stars"),
        ("path,x\np/a.jpg,1.5\np/b.jpg,2.5\np/d.jpg,high\n", {}, "line 4: 'high'"),
        ("path,valence\np/a.jpg,inf\n", {}, "line 2: expected a number"),
        ('path,valence\np/a.jpg,"1,234"\n', {}, "decimals or thousands"),
        ("path,valence\np/a.jpg,4,5\n", {}, "line 2: expected 2 cells"),
        ("path,valence\np/a.jpg,8\n", {"rating_scale": (1, 7)}, "outside the scale"),
        ("path,caption\n" + "".join(f"p/{i}.jpg,text {i}\n" for i in range(30)), {}, "free text"),
        ('path,mood\np/a.jpg,"calm, mostly"\np/d.jpg,eerie\n', {}, "lists or long names"),
        ("path,thumb,mood\np/a.jpg,p/d.jpg,calm\n", {}, "--path_column"),
        ("path,mood,split\np/a.jpg,calm,tset\n", {}, "expected train, val or test"),
        ("path,mood,Mood\np/a.jpg,calm,calm\n", {}, "two columns"),
        ('path,mood\np/a.jpg,"calm\np/d.jpg,eerie\n', {}, "quotes"),
        ("p/a.jpg,calm\np/d.jpg,eerie\n", {}, "header row"),
        ("", {}, "header row"),
        (CLEAN, {"group_column": "shoot"}, "'shoot' is not there"),
        (CLEAN, {"encoding": "utf-16"}, "CSV UTF-8"),
    ],
)
def test_doubt_is_an_error_that_names_the_cause(read, text, options, cause):
    with pytest.raises(EmotionError, match=cause):
        read(text, **options)
