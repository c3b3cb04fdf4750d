import dataclasses
import os
import shutil
import sys
import types

import hypothesis
import pytest

from emotion_tf.bin import download, main
from emotion_tf.cache import location
from emotion_tf.data import preparing
from emotion_tf.detection import faces
from emotion_tf.system import framework
from emotion_tf.tfrecords.layouts import SourceOptions
from tests import emotic, pictures

YUNET, REAL_YUNET_FILE = faces.YuNet, faces.YUNET.whole_path

framework.configure()
hypothesis.settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """A cache of the tests' own, which borrows the downloads of the real one."""
    download.fill_cache()
    real, own = location.home(), tmp_path_factory.mktemp("home")
    for name in ("models/google", "models/facebook", "graphs"):
        shutil.copytree(real / name, own / name, copy_function=os.symlink)
    shutil.copytree(real / "words", own / "words")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EMOTION_TF_HOME", str(own))
        # Whether the real face detector can be had differs from machine to machine.
        patch.setattr(faces, "YuNet", lambda: emotic.red_patches)
        yield own


@pytest.fixture
def no_face_detector(monkeypatch):
    monkeypatch.setattr(faces, "YuNet", YUNET)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.fixture
def real_face_detector(monkeypatch):
    if not REAL_YUNET_FILE.exists():
        pytest.skip("YuNet could not be downloaded")
    monkeypatch.setattr(faces, "YuNet", YUNET)
    monkeypatch.setattr(faces, "YUNET", types.SimpleNamespace(fetch=lambda: REAL_YUNET_FILE))


@dataclasses.dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs `emotion-tf` in this process, which spares an import of TensorFlow for each command."""

    def run(*arguments, status=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["emotion-tf", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main.main()
        outcome = Outcome(stop.value.code or 0, *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run


@pytest.fixture(scope="session")
def class_folders(tmp_path_factory):
    """Twelve crops of each of two real photos. Tests that change them work on a copy."""
    root = tmp_path_factory.mktemp("classes")
    for name, photo in (("temple", "china.jpg"), ("flower", "flower.jpg")):
        (root / name).mkdir()
        for index in range(12):
            pictures.crop(photo, index).save(root / name / f"{index}.jpg")
    return root


@pytest.fixture(scope="session")
def people_records(tmp_path_factory, home):
    root = tmp_path_factory.mktemp("people")
    return preparing.prepare("emotic", emotic.write(root / "source"), root / "records", SourceOptions())
