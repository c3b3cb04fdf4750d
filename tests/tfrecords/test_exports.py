import csv
import datetime
import io
import json
import zipfile

import numpy as np
import openpyxl
import pytest

from emotion_tf.data import preparing
from emotion_tf.errors import EmotionError
from emotion_tf.tfrecords.options import SourceOptions
from tests import pictures
from tests.tables import listing_of, rows


def workbook(file, **sheets):
    book = openpyxl.Workbook()
    book.active.append(["How to fill this in", "one row a picture"])
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save(file)
    return book


def test_a_workbook_as_people_keep_it(read, tmp_path):
    day, file = datetime.date(2024, 1, 2), tmp_path / "labels.xlsx"
    lines = [["Moods"], [], ["File", "Mood", "Valence", "Seen"], [1, "awe", 4, day, None, "check"], [2, None, 2.5, day]]
    book = workbook(file, moods=[*lines, [3, "#REF!", 1, day], ["Total", None, 7.5]])
    book["moods"].merge_cells("B4:B5")
    book.save(file)
    assert rows(listing_of(file)) == [
        ("p/1.jpg", {"mood": [0], "valence": [4]}),
        ("p/2.jpg", {"mood": [0], "valence": [2.5]}),
        ("p/3.jpg", {"mood": [None], "valence": [1]}),
    ]


def test_several_sheets_are_splits_or_doubt(read, tmp_path):
    first, second, file = [["path", "mood"], ["a.jpg", "x"]], [["path", "mood"], ["d.jpg", "z"]], tmp_path / "a.xlsx"
    workbook(file, Train=first, Test=second)
    assert [x.split for x in listing_of(file).examples] == ["train", "test"]
    workbook(file, old=first, new=second)
    with pytest.raises(EmotionError, match=r"old, new.*--sheet"):
        listing_of(file)
    assert rows(listing_of(file, sheet="New")) == [("p/d.jpg", {"mood": [0]})]
    file.write_bytes(file.read_bytes()[:300])
    with pytest.raises(EmotionError, match="damaged"):
        listing_of(file)


def test_an_open_document(read, tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    lines = "".join(f"<table:table-row>{cell(a)}{cell(b)}</table:table-row>" for a, b in (("path", "mood"), ("d", "x")))
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr("content.xml", f'<office:body><table:table table:name="a">{lines}</table:table></office:body>')
    assert rows(listing_of(tmp_path / "a.ods")) == [("p/d.jpg", {"mood": [0]})]


def studio(form, annotations):
    """Label Studio's export of (picture, rater, [(question, value)])."""
    if form == "json":
        tasks = {}
        for picture, rater, results in annotations:
            task = tasks.setdefault(picture, {"data": {"image": picture, "batch": "b1"}, "annotations": []})
            result = [{"from_name": name, "value": value} for name, value in results]
            task["annotations"] += [
                {"completed_by": rater, "result": result},
                {"was_cancelled": True, "result": result},
            ]
        return json.dumps(list(tasks.values()))
    flat = []
    for number, (picture, rater, results) in enumerate(annotations):
        row = {"image": picture, "annotator": rater, "annotation_id": number, "lead_time": 1.5}
        for name in dict(results):
            values = [v["choices"][0] if len(v.get("choices", ())) == 1 else v for n, v in results if n == name]
            row[name] = values[0] if len(values) == 1 and "choices" in dict(results)[name] else values
        flat.append(row)
    if form == "min.json":
        return json.dumps(flat)
    writer = csv.DictWriter(text := io.StringIO(), list(flat[0]))
    writer.writeheader()
    as_text = json.dumps if form == "csv" else repr
    writer.writerows({name: v if isinstance(v, str) else as_text(v) for name, v in row.items()} for row in flat)
    return text.getvalue()


FORMS = ["json", "min.json", "csv", "old.csv"]


@pytest.mark.parametrize("form", FORMS)
def test_label_studios_choices_and_ratings(read, form):
    def answers(mood, tags, stars):
        return [("mood", {"choices": [mood]}), ("tags", {"choices": tags}), ("stars", {"rating": stars})]

    given = [
        ("/data/upload/1/0a1b2c3d-a.jpg", 1, answers("awe", ["a, b", "c"], 4)),
        ("/data/upload/1/0a1b2c3d-a.jpg", 2, answers("awe", ["c"], 5)),
        ("/data/upload/1/9f8e7d6c-d.jpg", 1, answers("fear", ["a, b"], 1)),
    ]
    assert rows(read(studio(form, given), name=f"export.{form}")) == [
        ("p/a.jpg", {"mood": [0], "tags": [1, 1], "stars": [4.5]}),
        ("p/d.jpg", {"mood": [1], "tags": [1, 0], "stars": [1]}),
    ]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("by_region", [False, True])
def test_label_studios_rectangles_are_people(read, form, by_region):
    def person(mood, x, rotation=0):
        box = {"x": x, "y": 10, "width": 20, "height": 40, "rotation": rotation}
        if by_region:
            return [("label", box | {"rectanglelabels": ["Person"]}), ("mood", box | {"choices": [mood]})]
        return [("mood", box | {"rectanglelabels": [mood]})]

    given = [("a.jpg", 1, person("sad", 0) + person("glad", 50, 90)), ("d.jpg", 1, person("sad", 70))]
    listing = read(studio(form, given), name=f"export.{form}")
    assert [labels for _, labels in rows(listing)] == [{"mood": [1]}, {"mood": [0]}, {"mood": [1]}]
    expected = [[0, 0.1, 0.2, 0.5], [0.1, 0.1, 0.5, 0.3], [0.7, 0.1, 0.9, 0.5]]
    np.testing.assert_allclose([x.person.box for x in listing.examples], expected)


def test_boxes_in_fractions_reach_the_records(read, tmp_path):
    read("path,split,x1,y1,x2,y2,mood\np/a.jpg,train,0.25,0,0.75,0.5,calm\n")
    made = preparing.open_or_prepare(tmp_path / "labels.csv", SourceOptions())
    assert next(made.stream("train").as_numpy_iterator())["people"]["box"].tolist() == [[0.25, 0, 0.75, 0.5]]


@pytest.mark.parametrize("in_attributes", [False, True])
def test_coco(read, in_attributes):
    names = ["person", "dog"] if in_attributes else ["sad", "glad"]
    annotations = [
        {"id": 1, "image_id": 7, "category_id": 0, "bbox": [4, 2, 8, 8], "area": 64},
        {"id": 2, "image_id": 7, "category_id": int(not in_attributes), "bbox": [12, 0, 6, 9], "area": 54},
        {"id": 3, "image_id": 7, "category_id": int(in_attributes), "bbox": [0, 0, 9, 9], "iscrowd": not in_attributes},
    ]
    for annotation, emotion in zip(annotations, ["sad", "glad"] * in_attributes, strict=False):
        annotation["attributes"] = {"emotion": emotion, "occluded": False}
    categories = [{"id": index, "name": name} for index, name in enumerate(names)]
    found = {"images": [{"id": 7, "file_name": "a.jpg"}], "annotations": annotations, "categories": categories}
    assert [(x.path, x.person.box, x.labels) for x in read(json.dumps(found), name="coco.json").examples] == [
        ("p/a.jpg", (4, 2, 12, 10), {"emotion": (1,)}),
        ("p/a.jpg", (12, 0, 18, 9), {"emotion": (0,)}),
    ]


@pytest.mark.parametrize("text", ["{", "3", "[]", '{"images": [{}], "annotations": []}', "[[1]]", '[{"data": 1}]'])
def test_other_json_is_refused(read, text):
    with pytest.raises(EmotionError, match="JSON"):
        read(text, name="a.json")


def test_a_competitions_folder(tmp_path):
    pictures.write(tmp_path, [f"{split}_images/{index}.jpg" for split in ("train", "val", "test") for index in (1, 2)])
    (tmp_path / "train.csv").write_text("id,label\n1,awe\n2,fear\n")
    (tmp_path / "test.csv").write_text("id\n1\n2\n")
    (tmp_path / "sample_submission.csv").write_text("id,label\n1,awe\n2,awe\n")
    assert [(x.path, x.split) for x in listing_of(tmp_path).examples] == [
        (f"train_images/{i}.jpg", None) for i in (1, 2)
    ]
    (tmp_path / "val.csv").write_text("id,label\n2,awe\n")
    assert [(x.path, x.split) for x in listing_of(tmp_path).examples][1:] == [
        ("train_images/2.jpg", "train"),
        ("val_images/2.jpg", "val"),
    ]


def test_class_folders_win_over_a_table_beside_them(tmp_path):
    pictures.write(tmp_path, ["awe/0.jpg", "fear/0.jpg"])
    (tmp_path / "credits.csv").write_text("path,by\nawe/0.jpg,Ann\n")
    assert listing_of(tmp_path).targets[0].classes == ("awe", "fear")


def test_a_table_wins_over_folders_that_are_only_batches(tmp_path):
    pictures.write(tmp_path, ["batch1/0.jpg", "batch2/1.jpg"])
    (tmp_path / "labels.csv").write_text("path,mood\n0.jpg,awe\n1.jpg,fear\n")
    assert listing_of(tmp_path).targets[0].classes == ("awe", "fear")
