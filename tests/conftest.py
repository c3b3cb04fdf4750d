import dataclasses
import os
import shutil
import sys

import hypothesis
import pytest

from emotion_tf import framework, hub
from emotion_tf.bin import main
from emotion_tf.data import offline
from tests import pictures

framework.configure()
hypothesis.settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """A cache of the tests' own, which borrows the downloads of the real one."""
    offline.fill_cache()
    real, own = hub.home(), tmp_path_factory.mktemp("home")
    for name in ("models/google", "graphs"):
        shutil.copytree(real / name, own / name, copy_function=os.symlink)
    shutil.copytree(real / "words", own / "words")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EMOTION_TF_HOME", str(own))
        yield own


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
