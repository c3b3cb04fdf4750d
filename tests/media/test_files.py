import collections
import os

from emotion_tf.media import files
from tests import pictures


def test_pictures_are_found_by_name_or_content_and_the_rest_counted(tmp_path):
    pictures.write(tmp_path, ["a.JPG", "deep/er/b.png", "no_suffix", "wrong.txt", ".hidden.jpg", "raw.nef"])
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "notes.txt").write_text("BM is how this note starts")
    (tmp_path / "._a.JPG").write_bytes(b"\0\5\26\7")
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    (tmp_path / "broken.jpg").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe.jpg")
    skipped = collections.Counter()
    found = [os.path.relpath(path, tmp_path) for path in files.pictures_in(str(tmp_path), skipped)]
    assert found == [".hidden.jpg", "a.JPG", "broken.jpg", "deep/er/b.png", "empty.jpg", "no_suffix", "wrong.txt"]
    assert skipped == {files.OTHER_FILE: 4}
