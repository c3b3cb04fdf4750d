import base64
import io
import json
import os
import re
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from emotion_tf import EmotionError, Person, Prediction
from emotion_tf.drawing import report_selection, report_thumbnails
from emotion_tf.drawing.report import report
from emotion_tf.media import video
from tests import pictures

COLOURS = {"a/1.png": (200, 0, 0), "b/1.png": (0, 0, 200), "b/café.png": (0, 200, 0)}
GOOD = '{"path": "a.jpg", "emotion": "awe"}\n'


def write_scores(path, records):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def data_of(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', Path(path).read_text())[1])


def image_of(url):
    return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))


def colours_in(data):
    """Each record's thumbnail, to the nearest 200 in each channel, or None."""
    pixels = {x["path"]: x.get("image") and image_of(x["image"]).getpixel((2, 2)) for x in data["records"]}
    return {path: pixel and tuple(200 * round(level / 200) for level in pixel) for path, pixel in pixels.items()}


@pytest.fixture
def scored(tmp_path, monkeypatch):
    """Flat pictures in job/photos, which is the working folder, and a function that gives their records."""
    for name, colour in COLOURS.items():
        (path := tmp_path / "job/photos" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (40, 30), colour).save(path)
    monkeypatch.chdir(tmp_path / "job")
    return lambda folder: [{"path": f"{folder}/{name}", "width": 40, "height": 30, "valence": 5} for name in COLOURS]


def test_the_command_embeds_each_picture_and_replaces_a_report_only_when_told(cli, scored):
    write_scores("out/scores.jsonl", scored("photos"))
    assert "r.html" in cli("report", "out/scores.jsonl", "--output=r.html").out
    data = data_of("r.html")
    assert colours_in(data) == COLOURS and (data["title"], data["notes"]) == ("Emotion report: photos", [])
    assert "--overwrite" in cli("report", "out/scores.jsonl", "--output=r.html", "--title=Mine", status=2).err
    assert data_of("r.html") == data
    cli("report", "out/scores.jsonl", "--output=r.html", "--title=Mine", "--rating_scale=1,7", "--overwrite")
    assert (data_of("r.html")["title"], data_of("r.html")["scales"]["picture"]["valence"]) == ("Mine", [1, 7])
    assert ".html" in cli("report", "out/scores.jsonl", "--output=out/scores.jsonl", "--overwrite", status=2).err


@pytest.mark.parametrize("written_as", ["photos", "./photos", "/home/ann/job/photos", "C:\\Users\\ann\\photos"])
def test_pictures_are_found_beside_the_scores_and_the_senders_folders_stay_private(scored, monkeypatch, written_as):
    scores = Path(write_scores("scores.jsonl", scored(written_as))).absolute()
    monkeypatch.chdir("..")
    assert colours_in(data_of(report(scores, "r.html"))) == COLOURS
    assert not re.search(r"\bann\b", Path("r.html").read_text())


def test_moved_pictures_are_missed_aloud_and_found_in_the_folder_given(cli, scored):
    write_scores("scores.jsonl", scored("photos"))
    shutil.move("photos", "../elsewhere")
    os.rename("../elsewhere/b/café.png", unicodedata.normalize("NFD", "../elsewhere/b/café.png"))
    assert "--pictures" in cli("report", "scores.jsonl", "--output=r.html").err
    assert not any(colours_in(data_of("r.html")).values()) and "3 files were missing" in data_of("r.html")["notes"][0]
    cli("report", "scores.jsonl", "--output=r.html", "--pictures=../elsewhere", "--overwrite")
    assert colours_in(data_of("r.html")) == COLOURS


def test_another_picture_of_the_same_name_never_stands_in(scored):
    shutil.move("photos/a/1.png", "1.png")
    Image.new("RGB", (30, 40)).save("photos/b/1.png")
    found = colours_in(data_of(report(write_scores("scores.jsonl", scored("photos")), "r.html")))
    assert found == COLOURS | {"a/1.png": None, "b/1.png": None}


def test_each_frame_shows_its_own_moment(tmp_path):
    with video.writing(tmp_path / "clip.mp4") as add:
        for index, colour in enumerate(COLOURS.values()):
            add(Image.new("RGB", (64, 48), colour), index * 0.7)
    frames = [{"path": "clip.mp4", "timestamp": time, "valence": 5} for time in (0, 1.4)]
    records = data_of(report(write_scores(tmp_path / "s.jsonl", frames), tmp_path / "r.html"))["records"]
    assert [np.argmax(image_of(record["image"]).getpixel((9, 9))) for record in records] == [0, 1]


def test_predictions_and_several_files_in_any_encoding_go_in_and_a_chosen_class_keeps_its_score(tmp_path):
    (tmp_path / "powershell.jsonl").write_text(GOOD + "\n", "utf-16", newline="\r\n")
    scores = {f"class {index}": 0.9 - index / 25 for index in range(20)}
    person = Person([0, 0, 9, 9], emotions=["class 15"], scores=scores)
    sources = iter([tmp_path / "powershell.jsonl", Prediction(width=9, height=9, people=[person])])
    first, second = data_of(report(sources, tmp_path / "r.html"))["records"]
    assert (first["emotion"], second["path"]) == ("awe", "picture 2")
    assert list(second["people"][0]["scores"]) == [f"class {index}" for index in (*range(9), 15)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (GOOD + GOOD[:20], "cut short in line 2"),
        (GOOD + GOOD[:20] + "\n" + GOOD, "line 2, is not a JSON record"),
        ("path,emotion\na.jpg,awe\n", "line 1, is not a JSON record"),
        ("[" * 100_000, "not a JSON record"),
        (f"[{GOOD.strip()}]", "expected a JSON object"),
        ('{"path": "a.jpg", "boxes": [[0, 0, 9, 9]]}', "with scores or an error"),
        ('{"emotion": "awe"}', "with a path"),
        ('{"path": "a.jpg", "valence": NaN}', "valence: expected a number"),
        ('{"path": "a.jpg", "scores": {"awe": "high"}}', "scores: awe: expected a number"),
        ('{"path": "a.jpg", "people": [{"box": [1, 2]}]}', "people: box: expected"),
        (
            '{"path": "a", "arousal": 9}\n{"path": "b", "valence": 2, "rating_scale": [1, 7]}',
            "mix the rating scales 1,7 and 1,10",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_of_scores_gets_its_cause_and_writes_nothing(tmp_path, text, cause):
    (tmp_path / "scores.jsonl").write_text(text)
    with pytest.raises(EmotionError, match=cause):
        report(tmp_path / "scores.jsonl", tmp_path / "r.html")
    assert os.listdir(tmp_path) == ["scores.jsonl"]


def test_what_is_no_file_of_scores_is_named(tmp_path):
    for source, cause in (("none.jsonl", "cannot be read"), ("scores.csv", "is CSV"), (tmp_path, "is a folder")):
        with pytest.raises(EmotionError, match=cause):
            report(source, tmp_path / "r.html")
    with pytest.raises(EmotionError, match="not a JSON record"):
        report(pictures.TEMPLE, tmp_path / "r.html")


def test_past_its_limits_a_report_samples_keeps_the_extremes_and_says_so(tmp_path, monkeypatch):
    for name, limit in {"MAX_PICTURES": 100, "MAX_FRAMES": 30, "MAX_VIDEOS": 2, "MAX_FAILURES": 3}.items():
        monkeypatch.setattr(report_selection, name, limit)
    monkeypatch.setattr(report_selection, "MAX_PEOPLE", 399)
    records = [{"path": f"{index}.jpg", "valence": index, "people": [{}] * 5} for index in range(1000)]
    records += [{"path": f"{name}.mp4", "timestamp": time, "valence": 5} for name in "abc" for time in range(50)]
    records += [{"path": f"bad{index}.jpg", "error": "empty"} for index in range(5)]
    data = data_of(report(write_scores(tmp_path / "s.jsonl", records), tmp_path / "r.html"))
    kept = [record["valence"] for record in data["records"][:100]]
    assert kept == sorted(set(kept)) and kept[:6] + kept[-6:] == [*range(6), *range(994, 1000)]
    assert np.histogram(kept, 4)[0].min() > 12 and len(data["records"][0]["people"]) == 3
    frames = [(record["path"], record["timestamp"]) for record in data["records"][100:-3]]
    assert frames == [(f"{name}.mp4", time) for name in "ab" for time in range(0, 50, 4)]
    assert data["totals"] == {"pictures": 1000, "people": 5000, "videos": 3, "failed": 5}
    phrases = (
        "100 of the 1,000 pictures",
        "2 of the 3 videos",
        "one scored frame in 4",
        "first 3 people",
        "3 of the 5 failures",
    )
    assert all(phrase in note for phrase, note in zip(phrases, data["notes"], strict=False))


def test_the_extremes_stay_sharp_among_many(tmp_path, monkeypatch):
    monkeypatch.setattr(report_thumbnails, "side_for", lambda _: 100)
    shutil.copy(pictures.FLOWER, tmp_path / "a.jpg")
    records = [{"path": f"{'./' * index}a.jpg", "valence": index} for index in range(14)]
    found = data_of(report(write_scores(tmp_path / "s.jsonl", records), tmp_path / "r.html"))["records"]
    assert [image_of(record["image"]).width for record in found] == [480] * 6 + [100] * 2 + [480] * 6


@pytest.mark.parametrize("count", [1, 500, 10_000, 20_000])
def test_thumbnails_sum_to_a_bounded_size_even_for_noise(count):
    url = report_thumbnails.thumbnail(pictures.noise(0, (400, 400)), report_thumbnails.side_for(count))
    assert count * len(url) < 30e6 and image_of(url).width > 30


@pytest.mark.slow
def test_a_report_needs_neither_tensorflow_nor_the_server(tmp_path):
    (tmp_path / "s.jsonl").write_text(GOOD)
    code = (
        "import sys; sys.modules.update(tensorflow=None, starlette=None); from emotion_tf.bin import main; main.main()"
    )
    subprocess.run(
        [sys.executable, "-c", code, "report", tmp_path / "s.jsonl", f"--output={tmp_path}/r.html"], check=True
    )
    assert data_of(tmp_path / "r.html")["totals"]["pictures"] == 1
