import contextlib

import pytest

from emotion_tf.errors import EmotionError
from emotion_tf.system import atomic


def test_a_failed_write_keeps_the_old_folder_and_a_good_one_replaces_it(tmp_path):
    target = tmp_path / "records"
    target.mkdir()
    (target / "old").touch()
    with pytest.raises(OSError, match="full"), atomic.staged(target) as scratch:
        scratch.mkdir()
        raise OSError("full")
    assert [path.name for path in tmp_path.rglob("*")] == ["records", "old"]
    with atomic.staged(target) as scratch:
        scratch.mkdir()
        (scratch / "new").touch()
    assert [path.name for path in tmp_path.rglob("*")] == ["records", "new"]


def test_a_lone_writer_clears_what_a_killed_one_left_and_keeps_others_out(tmp_path):
    target = tmp_path / "records"
    (atomic.beside(target, "partial") / "half").mkdir(parents=True)
    with atomic.locked(target), atomic.staged(target, alone=True) as scratch:
        scratch.mkdir()
        with pytest.raises(EmotionError, match="another process"), atomic.locked(target):
            pass
    assert list(tmp_path.rglob("*")) == [target]


def test_a_writer_that_waits_tries_for_as_long_as_it_takes(tmp_path, monkeypatch):
    waits = []

    def wait(seconds):
        waits.append(seconds)
        if sum(waits) > 30:
            first.close()

    monkeypatch.setattr("time.sleep", wait)
    with contextlib.ExitStack() as first:
        first.enter_context(atomic.locked(tmp_path / "file"))
        with atomic.locked(tmp_path / "file", wait=True):
            assert sum(waits) > 30
