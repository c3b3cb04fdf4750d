import pytest

from emotion_tf.engines import selection


@pytest.mark.parametrize(
    ("driver", "visible", "seen", "idle"),
    [(True, "0", [], True), (True, "0", ["GPU"], False), (True, "", [], False), (False, "0", [], False)],
)
def test_a_gpu_is_idle_where_only_its_driver_is_found(monkeypatch, driver, visible, seen, idle):
    monkeypatch.setattr("tensorflow.config.list_physical_devices", lambda _: seen)
    monkeypatch.setattr("shutil.which", lambda _: driver)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert selection.has_idle_gpu() is idle
