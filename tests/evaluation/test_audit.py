import csv
import json
import re
import shutil
from pathlib import Path

import pytest

import emotion_tf
from emotion_tf.evaluation import audit_page
from tests import pictures

FORMULA, MARKUP = "=flower", "<img src=x onerror=alert(1)>.jpg"


def read(file):
    with file.open(newline="") as lines:
        return list(csv.DictReader(lines))


@pytest.fixture(scope="module")
def mislabelled(class_folders, tmp_path_factory):
    root = tmp_path_factory.mktemp("audit") / "mine"
    shutil.copytree(class_folders, root)
    (root / "flower").rename(root / FORMULA)
    (root / FORMULA / "3.jpg").rename(root / "temple" / MARKUP)
    return root


def test_the_wrong_label_comes_first_with_its_file_and_the_right_class(cli, mislabelled, tmp_path, monkeypatch):
    monkeypatch.chdir(mislabelled.parent)
    out = cli("audit", "--data=mine", f"--output={tmp_path}/audit.csv").out
    first, *others = read(tmp_path / "audit.csv")
    assert (first["path"], first["label"]) == (str(mislabelled / "temple" / MARKUP), "temple")
    assert first["suggested"] == f"'{FORMULA}" and float(first["doubt"]) > 0.2 > float(others[0]["doubt"])
    assert len({row["path"] for row in others if Path(row["path"]).is_file()}) == 23
    assert "top1 0.958" in out and "on 24 pictures" in out and MARKUP in out
    assert "--overwrite" in cli("audit", "--data=mine", f"--output={tmp_path}/audit.csv", status=2).err


def test_the_page_holds_its_pictures_and_keeps_names_as_text(mislabelled, tmp_path):
    emotion_tf.audit(mislabelled, tmp_path / "audit.html")
    page = (tmp_path / "audit.html").read_text(encoding="utf-8")
    assert "1. <bdi>temple/&lt;img src=x" in page and MARKUP not in page and str(mislabelled) not in page
    assert set(re.findall(r'<img src="(.{15})', page)) == {"data:image/webp"}


def test_numbers_ticks_and_votes_are_audited_in_one_table(cli, class_folders, tmp_path):
    rows = [["path", "size", "tags", "stone", "petal", "once"]]
    for name, cells in (("temple", (80, "old;roof", 4, 1)), ("flower", (2, "red", 0, 5))):
        rows += [[class_folders / name / f"{i}.jpg", cells[0] + i / 10, *cells[1:], ""] for i in range(12)]
    rows[1][1], rows[2][2], rows[3][3:5], rows[4][5] = 2.5, "roof;red", (0, 5), 1
    with (table := tmp_path / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    columns = {"number_columns": "size,once", "multilabel_columns": "tags", "vote_columns": "stone,petal"}
    report = emotion_tf.audit(table, **columns)
    first = {entry["target"]: entry for entry in reversed(report["labels"])}
    size, tags, votes = first.pop("size"), first.pop("tags"), *first.values()
    assert [entry["path"] for entry in (size, tags, votes)] == [str(row[0]) for row in rows[1:4]]
    assert size["label"] == 2.5 and size["suggested"] > 60
    assert (tags["suggested"], votes["label"], votes["suggested"]) == (["old", "roof"], "petal", "stone")
    assert list(report["not_audited"]) == ["once"]
    assert "holds your labels" in cli("audit", f"--data={table}", f"--output={table}", "--overwrite", status=2).err


def test_people_are_audited_one_by_one_but_not_for_gender_or_age(people_records, tmp_path, monkeypatch):
    monkeypatch.setattr(audit_page, "PRIOR_DOUBT", 0)
    monkeypatch.setattr(audit_page, "MOST_SHOWN", 3)
    report = emotion_tf.audit(people_records.path, tmp_path / "audit.html")
    assert list(report["targets"]) == ["emotions", "valence", "arousal", "dominance"]
    assert report["targets"]["valence"]["pearson_r"] > 0.9 and report["targets"]["valence"]["advised"] == 20
    places = {(entry["person"], entry["left"]) for entry in report["labels"] if Path(entry["path"]).is_file()}
    assert places == {(1, round(6 / 128, 4)), (2, round(68 / 128, 4))}
    assert (tmp_path / "audit.html").read_text(encoding="utf-8").count("<img") == 3


def test_an_adviser_is_not_asked_about_its_training_pictures_and_moves_no_figure(class_folders, tmp_path):
    run = emotion_tf.train(class_folders, tmp_path / "run", branches=[], samples=0, val_fraction=0, test_fraction=0.5)
    trained_on = emotion_tf.evaluate(class_folders, run, split="all")["overlap"]["training"]
    advised, alone = (emotion_tf.audit(class_folders, adviser=each)["targets"]["emotion"] for each in (run, None))
    assert 0 < advised.pop("advised") == 24 - trained_on < 24 and alone.pop("advised") == 0
    assert advised == alone


@pytest.mark.parametrize(
    ("paths", "flags", "cause"),
    [
        (["a/1.jpg", "b/2.jpg"], [], "only 2 pictures"),
        ([f"{name}/x{i}.jpg" for name in "ab" for i in range(3)], ["--group_pattern=x"], "of one group"),
        ([f"a/{i}.jpg" for i in range(6)], [], "the same label"),
        (["a/1.jpg", "b/2.jpg"], ["--targets=mood"], "among the data's, emotion"),
        ([], ["--output=audit.json"], ".csv or .html"),
    ],
)
def test_what_cannot_be_audited_is_explained(cli, tmp_path, paths, flags, cause):
    pictures.write(tmp_path, paths)
    assert cause in cli("audit", f"--data={tmp_path}", *flags, status=2).err


def test_a_class_of_one_picture_is_named_as_too_rare(cli, tmp_path):
    pictures.write(tmp_path, [f"common/{i}.jpg" for i in range(5)] + ["lone/0.jpg"])
    assert "look at these yourself: lone" in cli("audit", f"--data={tmp_path}").out


def test_evaluate_writes_the_rows_behind_its_figures(cli, class_folders, tmp_path):
    paths = sorted(class_folders.glob("*/*"))[10:14]
    lines = [
        f"{path},{name},{i + 2}.5" for i, (path, name) in enumerate(zip(paths, ["awe", "fear", "", "awe"], strict=True))
    ]
    (table := tmp_path / "labels.csv").write_text("\n".join(["path,emotion,valence", *lines]))
    cli("evaluate", f"--data={table}", f"--rows={tmp_path}/rows.csv", f"--output={tmp_path}/report.json")
    rows = sorted(read(tmp_path / "rows.csv"), key=lambda row: row["valence.label"])
    assert [row["label"] for row in rows] == ["awe", "fear", "", "awe"]
    for row, path, found in zip(rows, paths, emotion_tf.predict(paths), strict=True):
        assert row["path"] == str(path) and row["answer"] == max(("awe", "fear"), key=found.scores.get)
        assert float(row["scores.awe"]) == pytest.approx(found.scores["awe"], abs=0.01)
        assert float(row["valence.answer"]) == pytest.approx(found.valence, abs=0.05)
    top1 = json.loads((tmp_path / "report.json").read_text())["targets"]["emotion"]["top1"]
    assert top1 == pytest.approx(sum(row["label"] == row["answer"] for row in rows) / 3)


def test_evaluate_writes_a_row_for_each_person(people_records, tmp_path):
    emotion_tf.evaluate(people_records.path, "people", rows=tmp_path / "rows.csv")
    found = [(Path(row["path"]).name, row["person"], row["label"]) for row in read(tmp_path / "rows.csv")]
    assert len(found) == 4 and ("test1.jpg", "1", "Happiness;Pleasure") in found
