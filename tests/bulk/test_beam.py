import json
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import apache_beam as beam
import grpc._server
import pytest
from apache_beam.ml.inference.base import KeyedModelHandler, RunInference
from apache_beam.runners.portability.fn_api_runner import fn_runner
from apache_beam.testing.util import assert_that, equal_to

import emotion_tf
from emotion_tf.backbones import siglip2, spec
from emotion_tf.bulk.beam import EmotionModelHandler
from emotion_tf.engines.int8 import Int8Engine
from emotion_tf.media import video
from tests import pictures
from tests.bulk import far_files

ROOT = Path(__file__).parents[2]
RUN = ROOT / "tests/stored/run_1"


def by_path(lines):
    records = [json.loads(line.replace(far_files.SCHEME, "")) for line in lines]
    return sorted(records, key=lambda record: (record["path"], record.get("timestamp", 0)))


def written(folder):
    return by_path(line for shard in folder.glob("*-of-*.jsonl") for line in shard.read_text().splitlines())


def predicted(cli, *arguments, status=1):
    return by_path(cli("predict", *arguments, "--output=-", status=status).out.splitlines())


@pytest.fixture
def photos(tmp_path):
    pictures.write(folder := tmp_path / "photos", ["a.jpg", "b [1].jpg", "deep/c.jpg", os.fsdecode(b"\xff.jpg")])
    (folder / "bad.jpg").write_bytes(b"no picture")
    (folder / "notes.txt").write_text("skipped")
    with video.writing(folder / "clip.mp4") as add:
        for second in range(2):
            add(pictures.crop("china.jpg", second), second)
    return folder


def test_it_writes_what_predict_does_each_file_once_and_replaces_shards_only_when_asked(cli, photos, tmp_path):
    (listing := tmp_path / "list.txt").write_text(f"{photos}/a.jpg\r\n{photos}/gone.jpg\r\n", encoding="utf-16")
    given, output = [photos, f"--files={listing}", "--labels=calm,busy"], f"--output={tmp_path}/out/"
    assert "4 scored, 2 failed" in cli("beam", *given, f"{photos}/*.jpg", output, "--shards=3", status=1).err
    assert written(tmp_path / "out") == predicted(cli, photos, photos / "gone.jpg", "--labels=calm,busy")
    assert "--overwrite" in cli("beam", photos / "a.jpg", output, status=2).err
    cli("beam", photos / "b [1].jpg", output, "--overwrite")
    assert [record["path"] for record in written(tmp_path / "out")] == [f"{photos}/b [1].jpg"]


def test_far_pictures_and_videos_give_the_same_records_though_a_bundle_is_retried(cli, photos, tmp_path):
    (drop := photos / "a.jpg.drop").touch()
    arguments = [f"far://{photos}/", f"far://{photos}/gone.jpg", "--fps=1", f"--output={tmp_path}/out/part"]
    cli("beam", *arguments, "--runner=BundleBasedDirectRunner", status=1)  # The one runner in Python that retries.
    assert written(tmp_path / "out") == predicted(cli, photos, photos / "gone.jpg", "--fps=1") and not drop.exists()


def test_a_run_is_copied_beside_the_output_for_another_runners_workers(cli, photos, tmp_path):
    arguments = [photos / "a.jpg", f"--model={RUN}"]
    cli("beam", *arguments, f"--output={tmp_path}/out/part", "--runner=BundleBasedDirectRunner")
    (copy,) = (tmp_path / "out").glob("part.model-*")
    assert written(tmp_path / "out") == predicted(cli, photos / "a.jpg", f"--model={copy}", status=0)
    cli("beam", photos / "a.jpg", f"--model=far://{copy}", f"--output={tmp_path}/far/")
    assert written(tmp_path / "far") == written(tmp_path / "out")


def test_the_handler_takes_keyed_bytes_in_a_users_own_pipeline():
    with beam.Pipeline(fn_runner.FnApiRunner()) as pipeline:
        keyed = pipeline | beam.Create([("photo", Path(pictures.FLOWER).read_bytes()), ("empty", b"")])
        found = keyed | RunInference(KeyedModelHandler(EmotionModelHandler()))
        emotions = found | beam.MapTuple(lambda key, predictions: (key, predictions[0].emotion))
        assert_that(emotions, equal_to([("photo", emotion_tf.predict(pictures.FLOWER).emotion), ("empty", None)]))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["*.png"], "no pictures in *.png"),
        (["--files=absent.txt"], "does not exist"),
        (["a.jpg", "--peple"], "--peple is neither"),
        (["a.jpg", "--runner=Steam"], "Unexpected pipeline runner"),
        (["a.jpg", "--model=absent"], "a finished run's folder"),
        (["nowhere://a/*.jpg"], "nowhere://"),
    ],
)
def test_a_bad_job_is_refused_and_leaves_earlier_shards(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (earlier := tmp_path / "part-00000-of-00001.jsonl").touch()
    assert cause in cli("beam", *arguments, "--output=part", "--overwrite", status=2).err and earlier.exists()


def test_workers_that_start_together_build_the_graph_once(tmp_path, monkeypatch):
    monkeypatch.setenv("EMOTION_TF_HOME", str(tmp_path))
    shape = siglip2.Shape(width=64, depth=4, heads=2, mlp_width=128, image_size=32, patch_size=8, late_blocks=(1, 2))
    together, builds = threading.Barrier(3), []

    def build():
        builds.append(None)
        return siglip2.vision_tower(shape)

    def start(_):
        together.wait()
        Int8Engine(spec.Network("tiny", build, has_fast_path=True))

    with ThreadPoolExecutor(3) as pool:  # The lock is on a file, so it holds between threads as between processes.
        list(pool.map(start, range(3)))
    assert len(builds) == 1


def test_without_beam_it_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "apache_beam", None)
    assert "[beam]" in cli("beam", "a.jpg", "--output=out", status=2).err


@pytest.mark.slow
def test_help_imports_neither_beam_nor_tensorflow():
    command = [sys.executable, "-X", "importtime", "-m", "emotion_tf.bin.beam", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT)
    assert "--shards" in done.stdout and "apache_beam" not in done.stderr and "tensorflow" not in done.stderr


@pytest.mark.slow
def test_several_worker_processes_load_the_model_once_and_survive_a_failed_bundle(
    cli, photos, tmp_path, monkeypatch, no_face_detector
):
    process_bundle, listen, failures = (
        fn_runner.BundleManager.process_bundle,
        grpc._server._Server.add_insecure_port,
        [],
    )

    def retrying(*arguments):
        """As a cluster's runner does. Beam's own with several processes gives up at the first failure."""
        try:
            return process_bundle(*arguments)
        except RuntimeError as error:
            failures.append(str(error))
            return process_bundle(*arguments)

    monkeypatch.setattr(fn_runner.BundleManager, "process_bundle", retrying)
    monkeypatch.setattr(grpc._server._Server, "add_insecure_port", lambda server, _: listen(server, "localhost:0"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("LOADS", str(tmp_path / "loads"))
    pictures.write(photos, [f"many/{index}.jpg" for index in range(8)])
    shutil.copy(pictures.PORTRAIT, photos / "portrait.jpg")
    (photos / "portrait.jpg.drop").touch()
    workers = [
        "--direct_num_workers=2",
        "--direct_running_mode=multi_processing",
        "--beam_plugins=tests.bulk.far_files",
    ]
    cli("beam", f"far://{photos}/", "--people", "--fps=1", f"--output={tmp_path}/out/", *workers, status=1)

    assert len(failures) == 1 and "the connection dropped" in failures[0]
    loads = (tmp_path / "loads").read_text().split()
    assert len(loads) == len(set(loads)) == 2
    found = written(tmp_path / "out")
    assert found == predicted(cli, photos, "--people", "--fps=1") and any(record.get("people") for record in found)
