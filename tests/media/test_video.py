import io
import json
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from emotion_tf.errors import PictureError
from emotion_tf.media import video


def write(path, times, rotation=0, **options):
    """Each frame's shade is ten times its number, under a white top left corner."""
    with av.open(path, "w", options=options) as file:
        stream = file.add_stream("libx264", rate=10, width=64, height=48, options={"bf": "0"})
        stream.set_display_rotation(rotation)
        for index, time in enumerate(times):
            image = Image.new("RGB", (64, 48), (index * 5,) * 3)
            image.paste("white", (0, 0, 8, 8))
            frame = av.VideoFrame.from_image(image)
            frame.pts = round(time * 10)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return str(path)


def test_frames_are_taken_by_their_own_times(tmp_path):
    found = list(video.frames(write(tmp_path / "uneven.mp4", [0, 0.1, 0.2, 0.5, 0.6, 2.2, 2.3, 2.5]), fps=2))
    assert [time for time, _ in found] == [0, 0.5, 2.2, 2.5]
    np.testing.assert_allclose([picture.image.getpixel((40, 30))[0] for _, picture in found], [0, 15, 25, 35], atol=3)


def test_a_phones_turned_video_is_upright(tmp_path):
    ((_, picture),) = video.frames(write(tmp_path / "turned.mov", [0], rotation=-90), 1)
    assert (picture.width, picture.height) == picture.image.size == (48, 64)
    assert picture.image.getpixel((44, 3))[0] > 200


def test_a_cut_video_and_a_playlist_are_errors(tmp_path):
    write(whole := tmp_path / "whole.mp4", np.arange(50) / 10, movflags="faststart")
    (tmp_path / "cut.mp4").write_bytes(whole.read_bytes()[:-500])
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile whole.mp4\n")
    for name in ("cut.mp4", "list.mp4"):
        with pytest.raises(PictureError, match="cut short"):
            list(video.frames(str(tmp_path / name), 1))


def test_predict_streams_frames_and_draws_a_video_and_a_timeline(cli, tmp_path):
    (tmp_path / "in").mkdir()
    write(tmp_path / "in/clip.MP4", np.arange(15) / 10)
    assert "1 videos, which need --fps" in cli("predict", tmp_path / "in", status=2).err
    out = cli("predict", tmp_path / "in", "--fps=2", "--output=-", f"--draw={tmp_path}/out").out
    assert [(line["timestamp"], line["width"]) for line in map(json.loads, out.splitlines())] == [
        (0, 64),
        (0.5, 64),
        (1, 64),
    ]
    assert [time for time, _ in video.frames(str(tmp_path / "out/clip.MP4.mp4"), 100)] == [0, 0.5, 1]
    assert Image.open(tmp_path / "out/clip.MP4.timeline.png").width == 1000


def test_an_open_file_gives_what_its_path_gives(tmp_path):
    file = io.BytesIO()
    file.write(Path(path := write(tmp_path / "clip.mp4", [0, 0.5, 1])).read_bytes())
    assert list(video.frames(file, 2)) == list(video.frames(path, 2))
