import dataclasses

import pytest
from absl.flags import FlagValues

from emotion_tf.bin import source_flags
from emotion_tf.errors import EmotionError
from emotion_tf.labels import Kind
from tests import pictures
from tests.tables import rows

CLEAN = "path,mood,valence\np/a.jpg,cozy,4.5\np/b c.jpg,eerie,\np/d.jpg,,2.25\n"


def table(header, cells, separator=","):
    return "\n".join([f"path{separator}{header}", *(f"p/{i}.jpg{separator}{cell}" for i, cell in enumerate(cells))])


EXPECTED = [
    ("p/a.jpg", {"mood": [0], "valence": [4.5]}),
    ("p/b c.jpg", {"mood": [1], "valence": [None]}),
    ("p/d.jpg", {"mood": [None], "valence": [2.25]}),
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
        CLEAN + "Total,3,6.75\n",
        CLEAN + ",mean,3.4\nExported by Ann\n",
        CLEAN.replace("eerie,", "eerie,#DIV/0!").replace(",,2", ",#REF!,2"),
        CLEAN.replace("cozy", "cozy;"),
        CLEAN.replace("path", "id"),
        CLEAN.replace("path", ""),
        CLEAN.replace("p/", ""),
        CLEAN.replace(".jpg", ""),
        CLEAN.replace(".jpg", ".JPG"),
        CLEAN.replace("p/", "C:\\Users\\me\\photos\\"),
        CLEAN.replace("p/", "https://example.com/").replace("b c", "b%20c").replace(".jpg", ".jpg?size=2"),
        CLEAN.replace("p/", "/data/upload/3/0a1b2c3d-").replace("b c", "b_c"),
        CLEAN.replace("p/", "/data/local-files/?d=p/"),
        CLEAN.replace("path", "when,path").replace("p/", "2024-01-02 10:00,p/"),
        CLEAN + "p/a.jpg,cozy,4.5\n",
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
        (CLEAN, {"saved_as": "utf-16-le"}, "--encoding=utf-16-le"),
        (CLEAN, {"encoding": "klingon"}, "--encoding=klingon"),
        ("path,mood\np/a.jpg,\u0433\u043d\u0435\u0432\n", {"saved_as": "cp1251"}, "line 2.*--encoding"),
        ("path,mood\np/a.jpg,gem\xfctlich\n", {"saved_as": "mac_roman"}, "--encoding"),
        ("path,mood\nq/z.jpg,calm\n", {}, "--pictures"),
        (table("mood", ["awe"] * 9 + ["awe;fear"] + ["fear"] * 9), {}, "line 11: 'awe;fear'"),
        (table("mood", ["awe", "fear", "awe / fear"]), {}, "line 4: 'awe / fear'"),
        (table("mood,tag", [",a"]), {"class_columns": "mood"}, "'mood' is empty"),
        (table("valence", [1, 2, -99, 5]), {}, "line 4: -99.*--missing_values=-99"),
        (table("valence", [1.5, 2, 999, 95]), {}, "line 4: 999"),
        (table("valence", [*range(1, 8), 3, -1]), {}, "line 10: -1"),
        (table("valence", [*range(1, 8), 3, 55]), {}, "line 10: 55"),
        (table("stars", [1, 2, 99]), {"number_columns": "stars"}, "line 4: 99"),
        (table("valence", range(1, 10)), {"rating_scale": "0,100"}, "never exceeds 9"),
        (table("codes", [3, '"3,17"', 5]), {}, "line 3: '3,17'.*--multilabel_columns=codes"),
        (table("codes", [3, "3,17", 5], ";"), {}, "list class codes"),
        (table("codes", [3, '"3,17,2"', 5]), {}, "--multilabel_columns=codes"),
        (table("label,is_checked", ["1,yes", "0,no"]), {}, "'label', 'is_checked'"),
        (table("smiling,indoors", ["1,yes", "0,no"]), {}, "'smiling', 'indoors'"),
        (table("happy,sad,reviewed", ["1,0,1", "0,1,0"]), {}, "'reviewed'"),
        (table("mood,seconds", ["awe,1.5", "fear,2.5"]), {}, "'seconds' may be about the labelling"),
        (table("first,second", ["awe,fear", "fear,fear"]), {}, "--ranked_columns=first,second"),
        (table("joy,fear", ["3,1", "0,7", "2,0"]), {}, "--vote_columns=joy,fear"),
        (table("a,b,c", ["0.5,0.1,0.1", "0.2,0.8,0", "0,0,0.4"]), {}, "do not add up"),
        (table("year,stars", ["2020,1", "2021,5", "2024,3"]), {}, "whole numbers"),
    ],
)
def test_doubt_is_an_error_that_names_the_cause(read, text, options, cause):
    with pytest.raises(EmotionError, match=cause):
        read(text, **options)


@pytest.mark.parametrize(
    ("word", "saved_as", "encoding"),
    [("gem\xfctlich", "utf-16", None), ("s\xfc\xdf", "cp1252", None), ("\u0433\u043d\u0435\u0432", "cp1251", "cp1251")],
)
def test_encodings_are_read_and_a_guess_is_announced(read, caplog, word, saved_as, encoding):
    assert read(table("mood", [word]), saved_as=saved_as, encoding=encoding).targets[0].classes == (word,)
    assert (word in caplog.text) == (saved_as == "cp1252")


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        (table("happy,sad", ["1,", ",1", ",", "NA,1"]), {}, [[1, 0], [0, 1], [0, 0], [None, 1]]),
        (table("happy,sad", ["x,-", ",X"]), {}, [[1, 0], [0, 1]]),
        (table("happy,sad", ["1,0", ",", ",1", "1,"]), {}, [[1, 0], [0, 1], [1, None]]),
        (table("happy", ["1", ""]), {}, [[1], [0]]),
        (table("mood", ["+", "-", "o"]), {}, [[0], [1], [2]]),
        (table("mood", ["awe", "-", "fear"]), {}, [[0], [1]]),
        (table("valence", [1, -99, 5]), {"missing_values": "-99"}, [[1], [5]]),
        (table("valence", [1, -99, 5]), {"missing_values": "none"}, [[1], [-99], [5]]),
        (table("valence", [-3, -1, "\u22122", 0, 1, 2, 3, 3, 3]), {}, [[x] for x in (-3, -1, -2, 0, 1, 2, 3, 3, 3)]),
        (table("valence", [-1, 1] * 9), {}, [[-1], [1]] * 9),
        (table("mood,remarks", ["a,checked", "b,"]), {}, [[0], [1]]),
        (table("valence", [10, 99, 40]), {}, [[10], [99], [40]]),
        (table("stars", [3, "3,5", 4], ";"), {}, [[3], [3.5], [4]]),
        (table("mood,tag", ["awe,x", "fear,z"]), {"class_columns": "mood"}, [[0], [1]]),
        (table("v", [1, 7]), {"number_columns": "v:valence", "rating_scale": "1,7"}, [[1], [10]]),
    ],
)
def test_the_right_values(read, text, flags, expected):
    assert [label for _, labels in rows(read(text, **flags)) for label in labels.values()] == expected


def test_a_missing_group_is_no_group(read):
    assert [x.group for x in read(table("mood,group", ["a,NA", "b,G", "a,"])).examples] == [None, "g", None]


def test_one_error_settles_every_column(read):
    text = table("mood,stars,code,size", ["awe,1,7,2.5", "fear,5,x,3.5"])
    with pytest.raises(EmotionError) as raised:
        read(text)
    flags = ["--number_columns=stars", "--class_columns=code", "--class_columns=mood", "--number_columns=size"]
    assert all(flag in str(raised.value) for flag in flags)
    values = FlagValues()
    source_flags.define_source(values)
    values(["train", *flags])
    listing = read(text, **dataclasses.asdict(source_flags.source_options(values).table))
    assert {target.name for target in listing.targets} == {"mood", "stars", "code", "size"}


def test_a_name_is_never_matched_to_the_wrong_picture(read, tmp_path):
    pictures.write(tmp_path, ["q/a.jpg", "q/cafe\u0301.jpg", "train/x.jpg", "test/x.jpg"])
    text = "path,mood\nD:/old/q/a.jpg,x\nq/d.jpg,y\nq/caf\xe9.jpg,y\n"
    assert [x.path for x in read(text).examples] == ["q/a.jpg", "q/d.jpg", "q/cafe\u0301.jpg"]
    assert [x.path for x in read("path,mood,set\nx,a,train\nx,b,test\n").examples] == ["train/x.jpg", "test/x.jpg"]
    assert read("path,mood\na,calm\n", pictures=tmp_path / "q").root == tmp_path / "q"
    with pytest.raises(EmotionError, match="fits 2 pictures"):
        read("path,mood\na.jpg,calm\n")
    for folder in ("may", "p"):
        with pytest.raises(EmotionError, match="both fit only"):
            read(f"path,mood\n{folder}/d.jpg,calm\njune/d.jpg,eerie\n")


def test_numbered_pictures_are_not_mistaken_for_ratings(read):
    assert rows(read("image_id,valence\n3,1\n4,2\n")) == [("p/3.jpg", {"valence": [1]}), ("p/4.jpg", {"valence": [2]})]
