import io
import json
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from emotion_tf.errors import PictureError
from emotion_tf.media import files, video
from tests import pictures
from tests.media import hdr


def write(path, times, rotation=0, mirrored=False, **options):
    """Each frame's shade is ten times its number, under a white top left corner."""
    with av.open(path, "w", options=options) as file:
        stream = file.add_stream("libx264", rate=10, width=64, height=48, options={"bf": "0"})
        stream.set_display_rotation(rotation, hflip=mirrored)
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


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_turned_or_mirrored_video_is_as_a_player_shows_it(tmp_path, rotation, mirrored):
    ((_, plain),) = video.frames(write(tmp_path / "plain.mov", [0]), 1)
    ((_, picture),) = video.frames(write(tmp_path / "turned.mov", [0], rotation, mirrored), 1)
    expected = np.rot90(plain.image, rotation // 90)[:, :: -1 if mirrored else 1]
    np.testing.assert_array_equal(picture.image, expected)
    assert (picture.height, picture.width) == expected.shape[:2]


@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_video_shows_as_the_ordinary_picture(tmp_path, transfer):
    photo = Image.open(pictures.TEMPLE).resize((96, 64))
    frame = av.VideoFrame.from_ndarray(np.uint16(hdr.signal_of(photo, transfer) * 65535), "rgb48le")
    with av.open(tmp_path / "hdr.mkv", "w") as file:
        stream = file.add_stream("ffv1", rate=10, width=96, height=64, pix_fmt="yuv444p10le")
        codec = stream.codec_context
        codec.color_primaries, codec.color_trc, codec.colorspace = 9, transfer, 9
        file.mux(stream.encode(frame.reformat(format="yuv444p10le", dst_colorspace="BT2020")) + stream.encode())
    ((_, picture),) = video.frames(str(tmp_path / "hdr.mkv"), 1)
    assert np.abs(np.asarray(picture.image, float) - photo).mean() < 6


CODECS = {
    **dict.fromkeys(("mp4", "mkv", "flv", "ts"), ("libx264", "aac")),
    **{"wmv": ("wmv2", "wmav2"), "avi": ("mpeg4", "mp2"), "mpg": ("mpeg2video", "mp2"), "webm": ("libvpx", "libopus")},
}


def film(path, seconds, sound_seconds=0, start=0):
    """Noise at 25 frames a second, with a key frame in each."""
    picture_codec, sound_codec = CODECS[path.suffix[1:]]
    with av.open(path, "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}) as file:
        stream = file.add_stream(picture_codec, rate=25, width=64, height=48, gop_size=25)
        sound = sound_seconds and file.add_stream(sound_codec, rate=48000, layout="mono", bit_rate=64000)
        for index in range(25 * max(seconds, sound_seconds)):
            if index < 25 * seconds:
                frame = av.VideoFrame.from_image(pictures.noise(0, (300, 48)).crop((index, 0, index + 64, 48)))
                frame.pts = 25 * start + index
                file.mux(stream.encode(frame))
            if index < 25 * sound_seconds:
                silence = av.AudioFrame.from_ndarray(np.zeros((1, 1920), "f4"), "fltp", "mono")
                silence.sample_rate, silence.pts = 48000, 1920 * index
                file.mux(sound.encode(silence))
        file.mux(stream.encode() + (sound.encode() if sound else []))
    return path


def seconds_of(path):
    return [round(time) for time, _ in video.frames(str(path), 1)]


@pytest.mark.parametrize("suffix", CODECS)
def test_sound_may_outlast_the_picture(tmp_path, suffix):
    assert seconds_of(film(tmp_path / f"clip.{suffix}", 2, sound_seconds=5)) == [0, 1]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm", "flv", "avi", "wmv"])
@pytest.mark.parametrize("sound_seconds", [0, 6])
def test_a_cut_video_gives_its_frames_and_then_an_error(tmp_path, suffix, sound_seconds):
    content = film(path := tmp_path / f"clip.{suffix}", 6, sound_seconds).read_bytes()
    assert seconds_of(path) == [0, 1, 2, 3, 4, 5]
    path.write_bytes(content[: len(content) * 2 // 3])
    found = video.frames(str(path), 1)
    assert next(found)[0] == 0
    with pytest.raises(PictureError, match="cut short"):
        list(found)


@pytest.mark.parametrize("suffix", ["ts", "mpg"])
@pytest.mark.parametrize("second_start", [0, 5000])
def test_joined_recordings_run_on(tmp_path, suffix, second_start):
    parts = [film(tmp_path / f"part.{suffix}", 3, start=start).read_bytes() for start in (0, second_start)]
    (tmp_path / "joined").write_bytes(b"".join(parts))
    assert seconds_of(tmp_path / "joined") == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("suffix", ["ts", "mkv"])
def test_a_recording_may_begin_between_key_frames(tmp_path, suffix):
    with av.open(film(tmp_path / "whole.mkv", 4)) as whole, av.open(path := tmp_path / f"late.{suffix}", "w") as late:
        stream = late.add_stream_from_template(whole.streams.video[0])
        for packet in list(whole.demux())[3:-1]:
            packet.stream = stream
            late.mux(packet)
    assert seconds_of(path) == [0, 1, 2]


def test_a_cover_is_not_a_video(tmp_path):
    with av.open(tmp_path / "song.mp4", "w") as file:
        cover = file.add_stream("png", width=24, height=16, pix_fmt="rgb24")
        cover.disposition = av.stream.Disposition.attached_pic.value
        sound = file.add_stream("aac", rate=48000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 4800), "f4"), "fltp", "mono")
        silence.sample_rate = 48000
        file.mux(cover.encode(av.VideoFrame.from_image(pictures.noise(0))) + sound.encode(silence) + sound.encode())
    with pytest.raises(PictureError, match="no video"):
        seconds_of(tmp_path / "song.mp4")


def test_a_transport_stream_is_told_from_typescript(tmp_path):
    (tmp_path / "code.ts").write_text("export const answer = 42;")
    assert [files.is_video(str(path)) for path in (film(tmp_path / "rec.ts", 1), tmp_path / "code.ts")] == [True, False]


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


def test_frames_are_found_again_by_their_times(tmp_path):
    found = list(video.frames(path := write(tmp_path / "clip.mp4", np.arange(20) / 10), 3))
    assert list(video.frames_at(path, [found[3][0], found[1][0]])) == [found[1], found[3]]
    assert video.size_of(path) == (64, 48)
