import collections
import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import emotion_tf
from emotion_tf.errors import EmotionError
from emotion_tf.inference import jobs
from emotion_tf.media import video
from tests import pictures


def test_open_files_and_arrays_of_paths_give_what_a_path_gives():
    expected = emotion_tf.predict(pictures.TEMPLE)
    with open(pictures.TEMPLE, "rb") as file:
        assert emotion_tf.predict(file).scores == expected.scores
    assert emotion_tf.predict(io.BytesIO(Path(pictures.TEMPLE).read_bytes())).scores == expected.scores
    for dtype in (str, object):
        (found,) = emotion_tf.predict(np.array([pictures.TEMPLE], dtype))
        assert found == expected and type(found.path) is str
    with open(pictures.TEMPLE) as text, pytest.raises(EmotionError, match='"rb"'):
        emotion_tf.predict(text)


def test_an_open_video_stands_for_its_frames(tmp_path):
    with video.writing(tmp_path / "clip.mp4") as add:
        for second in range(2):
            add(Image.new("RGB", (32, 32)), second)
    with open(tmp_path / "clip.mp4", "rb") as file:
        assert jobs.is_many_pictures(file)
        assert [job.timestamp for job in jobs.of(jobs.expand([file], collections.Counter()))] == [0, 1]


@pytest.mark.parametrize("box", [[0.1, 0.1, 0.6, 0.9], [0, 0, 1, 1], [-0.02, 0, 1.01, 0.9], [10, 10, 10.5, 80]])
def test_a_box_in_fractions_or_under_a_pixel_is_an_error(box):
    with pytest.raises(EmotionError, match="not in fractions"):
        jobs.checked_boxes([[0, 0, 50, 50], box])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_boxes_are_read_as_editors_and_powershell_save_them(tmp_path, encoding):
    line = json.dumps({"path": "café.jpg", "boxes": [[1, 2, 30, 40]]}, ensure_ascii=False)
    (tmp_path / "boxes.jsonl").write_text(f"{line}\n\n", encoding, newline="\r\n")
    assert jobs.read_boxes(tmp_path / "boxes.jsonl")["café.jpg"].tolist() == [[1, 2, 30, 40]]


def test_a_boxes_path_from_another_system_finds_its_picture_and_counts_once(tmp_path):
    pictures.write(tmp_path, ["in/caf\xe9.jpg"])
    lines = [json.dumps({"path": path, "boxes": []}) + "\n" for path in ("in\\cafe\u0301.jpg", "./in/caf\xe9.jpg")]
    (file := tmp_path / "boxes.jsonl").write_text(lines[0])
    assert list(jobs.read_boxes(file)) == [str(tmp_path / "in/caf\xe9.jpg")]
    file.write_text("".join(lines))
    with pytest.raises(EmotionError, match=r"line 2.*comes twice"):
        jobs.read_boxes(file)
