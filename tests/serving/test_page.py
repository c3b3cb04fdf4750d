"""The server's page in Chromium."""

import contextlib
import csv
import http.client
import json
import shutil
import threading
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect

import emotion_tf
from emotion_tf.engines import selection
from emotion_tf.serving.limits import Limits
from tests import browsers, clips, pictures, servers

pytestmark = pytest.mark.slow
MARKUP = "=<img src=x onerror=document.title='ran'>.jpg"


@pytest.fixture(scope="module")
def browser():
    with browsers.chromium() as running:
        yield running


def saved(page, name, folder):
    with page.expect_download() as download:
        page.get_by_role("button", name=f"Download {name}").click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def warns_on_leaving(page):
    return page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")


def drop(page, path):
    """As the system drops it, which alone gives a page the folder's entries."""
    session, data = page.context.new_cdp_session(page), {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 200, "y": 200, "data": data})


def table(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_a_folder_is_scored_shown_and_downloaded_as_predict_would_write_it(browser, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("trip/day").mkdir(parents=True)
    shutil.copy(pictures.PORTRAIT, f"trip/{MARKUP}")
    shutil.copy(pictures.TEMPLE, "trip/day/temple.jpg")
    Path("trip/day/cut.jpg").write_bytes(Path(pictures.TEMPLE).read_bytes()[:9000])
    Path("trip/notes.txt").write_text("not a picture")
    clips.write(Path("trip/clip.mp4"), seconds=2)
    cli("predict", "trip", "--people", "--fps=1", "--output=expected.csv", status=1)
    with (
        servers.running(emotion_tf.load(), "picture") as server,
        browsers.opened(browser, server.url, browsers.PHONE) as page,
    ):
        page.locator("#folder").set_input_files("trip")
        expect(page.locator("#status")).to_have_text("Done: 4 files, 1 failed, 1 other file skipped")
        assert page.locator(".folders li").count() == 2 and page.locator(".timeline").count() == 1
        assert warns_on_leaving(page) and browsers.fits(page)
        assert table(saved(page, "CSV", tmp_path)) == table("expected.csv") and not warns_on_leaving(page)
        cli("report", saved(page, "JSON", tmp_path), "--output=again.html")
        for path in (saved(page, "report", tmp_path), tmp_path / "again.html"):
            with browsers.opened(browser, path.as_uri()) as other:
                assert other.locator(".tile").all_text_contents() == page.locator(".tile").all_text_contents()
                assert other.locator(".tile img").count() == 2

        page.locator(".tile", has_text=MARKUP).click()
        assert page.locator(".card h3").all_text_contents() == ["The whole picture", "Person 1"]
        expect(page.locator(".card").first).to_contain_text("(1 to 10)")
        page.get_by_role("button", name="Show heat maps").click()
        expect(page.locator(".heat-key")).to_be_visible()
        assert page.locator("figure img").count() and "_" not in page.locator(".heat").inner_text()
        assert browsers.fits(page) and page.title() == "emotion-tf"
        page.keyboard.press("Escape")

        # Other options make another batch, and the first stays.
        page.get_by_label("Find and read each person").uncheck()
        page.get_by_label("Your own words").fill("temple")
        page.get_by_role("button", name="Score these files again").click()
        expect(page.get_by_role("alert")).to_contain_text("two or more")
        page.get_by_label("Your own words").fill("temple, sailor")
        page.get_by_role("button", name="Score these files again").click()
        expect(page.locator("#status")).to_have_text("Done: 4 files, 1 failed")
        assert page.locator(".tile b").all_inner_texts() == ["sailor", "temple"]
        page.get_by_label("Results for").select_option("the model's classes; people")
        expect(page.locator(".counts")).to_contain_text("1 person in them")


def test_a_users_own_model_outlasts_a_full_queue_and_a_server_that_is_gone(browser, cli, class_folders, tmp_path):
    paths = sorted(class_folders.glob("*/*"))
    rows = [f"{path},<b>{path.parent.name},{1000 + 50 * index}.5" for index, path in enumerate(paths)]
    (tmp_path / "labels.csv").write_text("\n".join(["path,emotion,price", *rows]))
    flags = ["--backbone=tests.backbones.own_backbones:small", "--image_size=32", "--epochs=2"]
    cli("train", f"--data={tmp_path}/labels.csv", f"--run={tmp_path}/run", *flags)
    model, limits = emotion_tf.load(tmp_path / "run"), Limits(max_megabytes=1, queue=1)
    (tmp_path / "large.jpg").write_bytes(bytes(2 << 20))
    with contextlib.ExitStack() as first:
        server = first.enter_context(servers.running(model, limits=limits))
        with browsers.opened(browser, server.url) as page:
            expect(page.get_by_label("Your own words")).to_be_hidden()
            assert requests.post(f"{server.url}/predict?labels=a,b", paths[0].read_bytes()).status_code == 400
            page.get_by_label("Find and read each person").uncheck()
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port)) as other_client:
                other_client.request("POST", "/predict", b"half", {"Content-Length": "9"})
                servers.wait_until(lambda: len(server.queue))
                page.locator("#files").set_input_files([paths[0], tmp_path / "large.jpg"])
                expect(page.locator("#delay")).to_contain_text("queue is full")
                expect(page.get_by_label("Find and read each person")).to_be_disabled()
            expect(page.locator("#status")).to_have_text("Done: 2 files, 1 failed")
            expect(page.locator(".failures li")).to_contain_text("limit of 1 MB")

            first.close()
            page.locator("#files").set_input_files(paths[12])
            expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
            assert [row["path"] for row in table(saved(page, "CSV", tmp_path))] == ["0.jpg", "large.jpg"]
            with servers.running(model, limits=limits, port=server.port):
                page.get_by_role("button", name="Try again").click()
                expect(page.locator("#status")).to_have_text("Done: 3 files, 1 failed")
            records = list(map(json.loads, saved(page, "JSON", tmp_path).read_text().splitlines()))
            assert [record["path"] for record in records] == ["0.jpg", "large.jpg", "0.jpg (2)"]
            assert page.locator(".tile b").all_inner_texts() == [records[0]["emotion"], records[2]["emotion"]]
            assert records[0]["emotion"].startswith("<b>") and "price" in page.locator("#plot h2").inner_text()


def test_a_first_download_is_explained_can_be_cancelled_and_is_retried_if_it_fails(browser, monkeypatch, tmp_path):
    (tmp_path / "trip/day").mkdir(parents=True)
    shutil.copy(pictures.PORTRAIT, tmp_path / "trip/day/a.jpg")
    model, engine_for, ended = emotion_tf.load(), selection.engine_for, threading.Event()

    def failing_download(*_):
        assert ended.wait(120)
        raise emotion_tf.EmotionError("downloading it failed")

    monkeypatch.setattr(selection, "engine_for", failing_download)
    with servers.running(model) as server, browsers.opened(browser, server.url) as page:
        drop(page, tmp_path / "trip")
        expect(page.locator("#delay")).to_contain_text("downloads and prepares a network")
        assert warns_on_leaving(page)
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator("#status")).to_have_text("Stopped: 0 of 1 file")
        ended.set()
        page.get_by_role("button", name="Continue").click()
        expect(page.get_by_role("alert")).to_contain_text("downloading it failed")
        monkeypatch.setattr(selection, "engine_for", engine_for)
        page.get_by_role("button", name="Try again").click()
        expect(page.locator("#status")).to_have_text("Done: 1 file")
        page.once("dialog", lambda question: question.dismiss())
        page.get_by_role("button", name="Clear").click()
        assert page.locator(".tile").get_attribute("title") == "trip/day/a.jpg"
        page.once("dialog", lambda question: question.accept())
        page.get_by_role("button", name="Clear").click()
        expect(page.locator("#view")).to_be_hidden()
        assert not warns_on_leaving(page)
