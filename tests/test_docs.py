"""Runs the manual's commands in order, on tiny stand-ins for the data that they name."""

import base64
import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

from emotion_tf import labels
from emotion_tf.media import video
from emotion_tf.tfrecords import transfer_sets
from tests import emoset, emotic, pictures

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SMALL = "tests.backbones.own_backbones:small"
# The published networks would take hours, so these flagfiles get a small one.
SMALLER = {
    "a4net_emoset": [f"--backbone={SMALL}", "--image_size=32"],
    "body_pretext": [f"--body={SMALL}", "--body_size=32"],
    "mbn_emotic": [f"--body={SMALL}", f"--context={SMALL}", "--context_weights=", "--image_size=32"],
}
# No such program is to be had, and test_distributed.py runs real workers in place of the TF_CONFIG shown.
NOT_RUN = ("tensorflow_model_server", "export")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def stand_ins(root, class_folders):
    (root / "photos").mkdir()
    for name in ("photo.jpg", "party.jpg", "photos/a.jpg"):
        shutil.copy(pictures.PORTRAIT, root / name)
    with video.writing(root / "clip.mp4") as add:
        add(pictures.crop("china.jpg", 0), 0)
    (root / "list.txt").write_text("photo.jpg\nparty.jpg\n")
    (root / "boxes.jsonl").write_text('{"path": "photo.jpg", "boxes": [[0, 20, 512, 600]]}')
    encoded = base64.b64encode((root / "photo.jpg").read_bytes()).decode()
    (root / "request.json").write_text(json.dumps({"instances": [{"b64": encoded}]}))
    for name in ("my_folder", "fi"):
        shutil.copytree(class_folders, root / name)
    emoset.write(root / "EmoSet-118K")
    for name in ("EMOTIC", "emotic"):
        emotic.write(root / name)
    shutil.copytree(root / "emotic", root / "emotic/all_labels", ignore=shutil.ignore_patterns("emotic"))
    pictures.write(root, [f"fer2013/{split}/{name}/0.jpg" for split in ("train", "val") for name in labels.FER_CLASSES])
    pictures.write(root, [f"UnBiasedEmo/images/{name}/cat/0.jpg" for name in transfer_sets.UNBIASEDEMO])
    pictures.write(root, paths := [f"oasis/{index}.jpg" for index in range(24)])
    rows = [f"{path},{transfer_sets.SE30K8[index % 8]}" for index, path in enumerate(paths)]
    (root / "se30k8.csv").write_text("\n".join(["path,emotion", *rows]))
    rows = [
        f"emotic/emotic/mscoco/images/train{i}.jpg,{','.join(map(str, box))}" for i in range(6) for box in emotic.BOXES
    ]
    lists = ("calm;glad", "tense", "glad", "tense;calm")
    (root / "people.csv").write_text(
        "\n".join(["path,x1,y1,x2,y2,emotions", *map(",".join, zip(rows, lists * 3, strict=True))])
    )
    book = openpyxl.Workbook()
    book.active.append(["photo", "mood", "appeal"])
    for index, path in enumerate(sorted(root.glob("my_folder/*/*"))):
        book.active.append(
            [str(path.relative_to(root)), {"temple": "eerie", "flower": "cozy"}[path.parent.name], index / 4]
        )
    book.save(root / "moods.xlsx")
    (root / "oasis/labels.csv").write_text(
        "\n".join(["path,valence,arousal", *(f"{i}.jpg,{i + 1}.5,3.{i}" for i in range(4))])
    )


@contextlib.contextmanager
def serving(arguments):
    command = [sys.executable, "-m", "emotion_tf.bin.serve", *arguments, "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=with_tests_on_path()) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


def with_tests_on_path():
    return os.environ | {"PYTHONPATH": str(ROOT), "HF_HUB_OFFLINE": "1"}


@pytest.mark.slow
def test_every_command_in_the_manual_runs(cli, class_folders, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stand_ins(tmp_path, class_folders)
    for page in PAGES:
        with contextlib.ExitStack() as stack:
            for line in "".join(blocks(page, "sh")).splitlines():
                program, *arguments = shlex.split(line, comments=True)
                print(page.name, line)
                if arguments[0] == "serve":
                    address = stack.enter_context(serving(arguments[1:]))
                elif "--cpu_devices" in line:  # Devices are fixed once TensorFlow has run.
                    subprocess.run([sys.executable, "-m", "emotion_tf.bin.main", *arguments, "--epochs=1"], check=True)
                elif program == "emotion-tf":
                    extra = ["--overwrite"] * (arguments[0] != "export" and "--resume" not in arguments)
                    extra += ["--epochs=1"] * (arguments[0] == "train")
                    cli(
                        *arguments,
                        *extra,
                        *(flag for name, flags in SMALLER.items() if f"file={name}" in line for flag in flags),
                    )
                elif program == "curl":
                    arguments = [argument.replace("http://127.0.0.1:8501", address) for argument in arguments]
                    assert b"emotion" in subprocess.run([program, "-sf", *arguments], capture_output=True).stdout, line
                elif program == "tensorboard":
                    command = [sys.executable, "-m", "tensorboard.main", *arguments, "--inspect"]
                    assert "learning_rate" in subprocess.run(command, capture_output=True, text=True).stdout
                else:
                    assert program in NOT_RUN, line
        for code in blocks(page, "python"):
            if code.startswith("import emotion_tf\n"):
                exec(code, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
