import pytest

from emotion_tf import atomic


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
