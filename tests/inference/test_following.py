import json
import shutil

from PIL import Image

from emotion_tf.media import video
from tests import pictures


def test_tracks_hold_through_a_video_start_afresh_in_the_next_and_survive_a_resume(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    woman, flower = (Image.open(path).resize((100, 160)) for path in (pictures.PORTRAIT, pictures.FLOWER))
    places = [(20, 40), (200, 40)]
    with video.writing(tmp_path / "a.mp4") as add:
        for second, pair in enumerate([(woman, flower), (flower, woman)]):
            frame = Image.open(pictures.TEMPLE).resize((320, 240))
            for who, place in zip(pair, places, strict=True):
                frame.paste(who, place)
            add(frame, second)
    shutil.copy("a.mp4", "b.mp4")
    frame.save("c.png")
    boxes = [[left, top, left + 100, top + 160] for left, top in places]
    lines = [json.dumps({"path": path, "boxes": boxes}) for path in ("a.mp4", "b.mp4", "c.png")]
    (tmp_path / "boxes.jsonl").write_text("\n".join(lines))

    command = ["predict", "--boxes=boxes.jsonl", "--fps=1", "--output=out.jsonl", "--resume"]
    cli(*command)
    whole = (tmp_path / "out.jsonl").read_text().splitlines(keepends=True)
    tracks = [[person.get("track") for person in json.loads(line)["people"]] for line in whole]
    assert tracks == [[1, 2], [2, 1], [1, 2], [2, 1], [None, None]]
    (tmp_path / "out.jsonl").write_text("".join(whole[:3]))
    cli(*command)
    assert (tmp_path / "out.jsonl").read_text() == "".join(whole)
