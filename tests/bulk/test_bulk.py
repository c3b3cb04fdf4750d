import json
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from emotion_tf.system import atomic
from tests import pictures

NAMES = ["in/a.jpg", 'in/b\n"two lines".jpg', "in/c.jpg", "in/d.jpg"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pictures.write(tmp_path, NAMES)
    return tmp_path


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_resuming_from_any_tear_gives_the_unbroken_output(cli, folder, name):
    cli("predict", "in", f"--output={name}", "--resume")
    whole = (folder / name).read_bytes()
    for torn in (whole[:9], whole[: whole.index(b"two lines")], whole[:-1], whole + b'{"pa'):
        (folder / name).write_bytes(torn)
        cli("predict", "in", f"--output={name}", "--resume")
        assert (folder / name).read_bytes() == whole


def test_a_resume_refuses_what_has_changed_and_a_second_writer(cli, folder):
    command = ["predict", "--output=out.jsonl", "--resume"]
    cli(*command, *NAMES[:2])
    before = (folder / "out.jsonl").read_bytes()
    assert "another model" in cli(*command, "in", "--model=face", status=2).err
    assert "another --labels" in cli(*command, "in", "--labels=old,new", status=2).err
    assert "another --rating_scale" in cli(*command, "in", "--rating_scale=1,7", status=2).err
    assert "a.jpg, which is not among" in cli(*command, *NAMES[1:], status=2).err
    with atomic.locked(folder / "out.jsonl"):
        assert "another process" in cli(*command, "in", status=2).err
    os.utime(NAMES[0], ns=(0, 0))
    assert "a.jpg, which has changed" in cli(*command, "in", status=2).err
    (folder / "foreign.jsonl").write_text("precious\n")
    assert "journal is lost" in cli("predict", "in", "--output=foreign.jsonl", "--resume", status=2).err
    assert (folder / "out.jsonl").read_bytes() == before and (folder / "foreign.jsonl").read_text() == "precious\n"


def test_shards_split_a_list_whatever_its_order(cli, folder):
    paths = [f"absent {index}.jpg" for index in range(30)]
    shares = []
    for index in range(3):
        (folder / "list.txt").write_text("\ufeff" + "\r\n".join(paths[:: (-1) ** index]) + "\r\n\r\n")
        out = cli("predict", "--files=list.txt", f"--shard={index}/3", "--output=-", status=1).out
        shares.append([json.loads(line)["path"] for line in out.splitlines()])
    assert sorted(path for share in shares for path in share) == sorted(paths) and min(map(len, shares)) > 3
    assert "from 0 to N - 1" in cli("predict", "in", "--shard=3/3", status=2).err


@pytest.mark.slow
def test_a_job_that_is_fed_on_stdin_and_killed_resumes_with_each_file_once(cli, folder):
    pictures.write(folder, paths := [f"many/{index}.jpg" for index in range(24)])
    command = [sys.executable, "-m", "emotion_tf.bin.predict", "--files=-", "--output=out.jsonl", "--threads=1"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as job:
        print(*paths, sep="\n", file=job.stdin, flush=True)  # Left open: results must come before the list ends.
        while not (folder / "out.jsonl").exists() or (folder / "out.jsonl").read_text().count("\n") < 3:
            assert job.poll() is None
            time.sleep(0.05)
        job.send_signal(signal.SIGKILL)
    cli("predict", *paths, "--output=out.jsonl", "--resume")
    assert [json.loads(line)["path"] for line in (folder / "out.jsonl").open()] == paths


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["--people", "--engine=keras"])
def test_each_result_comes_before_the_next_line_is_sent(folder, flag):
    command = [sys.executable, "-m", "emotion_tf.bin.predict", "--files=-", "--output=-", flag]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as job:
        (watchdog := threading.Timer(600, job.kill)).start()
        try:
            for path in NAMES[2:]:
                print(path, file=job.stdin, flush=True)
                assert json.loads(job.stdout.readline())["path"] == path
        finally:
            watchdog.cancel()
    assert job.returncode == 0


def test_ratings_come_on_the_scale_that_is_asked_for(cli, folder):
    usual, own = (json.loads(cli("predict", NAMES[0], "--output=-", *x).out) for x in ([], ["--rating_scale=-1,1"]))
    assert own["valence"] == pytest.approx((usual["valence"] - 5.5) / 4.5, abs=1e-4)
