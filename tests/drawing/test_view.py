"""The view in Chromium, opened from a report's file."""

import itertools
import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats

from emotion_tf.drawing.report import report
from tests import browsers, clips, pictures

pytestmark = pytest.mark.slow
MARKUP = "<img src=x onerror=document.title='ran'>"
VALENCES = {"bright": [7.0, 8.5, 6.0, 9.0, 7.5], "dark": [2.0, 4.0, 3.0]}


@pytest.fixture(scope="module")
def browser():
    with browsers.chromium() as running:
        yield running


@pytest.fixture
def opened(browser, tmp_path):
    def open_report(records, viewport=browsers.DESKTOP, **options):
        (tmp_path / "s.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        return browsers.opened(browser, report(tmp_path / "s.jsonl", tmp_path / "r.html", **options).as_uri(), viewport)

    return open_report


def person(number, **fields):
    box = [60 + 4 * number, 100, 300 + 4 * number, 400]
    return {"box": box, "expression": None, "emotions": ["Peace"], "scores": {"Peace": 0.6}, "valence": 6} | fields


def album(root):
    """Eight photos in two folders, the first with three people; a video whose people come and go; and a failure."""
    records = []
    for folder, valences in VALENCES.items():
        (root / folder).mkdir()
        for index, valence in enumerate(valences):
            shutil.copy(pictures.TEMPLE, root / folder / f"{index}.jpg")
            emotion = "awe" if valence > 6 else "neutral" if valence > 3 else "fear"
            answer = {"emotion": emotion, "scores": {emotion: 0.7}, "neutral": emotion == "neutral"}
            ratings = {"valence": valence, "arousal": 3 + index, "intervals": {"valence": {"low": 5.1, "high": 7.9}}}
            records.append(
                {"path": f"{folder}/{index}.jpg", **answer, **ratings, "attributes": {"scene": "rice_paddy"}}
            )
    records[0]["people"] = [person(1, expression="happy"), person(2, face_box=[70, 110, 99, 140]), person(3)]
    clips.write(root / "clip.mp4", seconds=4)
    for time, tracks in enumerate([[1], [1, 2], [2], [1]]):
        people = [person(0, track=track, box=[9, 9, 99, 99]) for track in tracks]
        records.append({"path": "clip.mp4", "timestamp": time, "emotion": "awe", "valence": time + 1, "people": people})
    return [*records, {"path": "dark/cut.jpg", "error": "the JPEG is cut short"}]


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def test_the_charts_give_the_records_figures_and_lead_to_the_pictures(opened, tmp_path):
    with opened(album(tmp_path), rating_scale=(1, 10)) as page:
        assert texts(page, ".counts li") == ["8 pictures", "3 people in them", "1 video", "1 failed"]
        assert texts(page, ".mix .row") == ["awe 50% 4", "fear 25% 2", "neutral 25% 2"]
        assert texts(page, ".strip b") == ["9.0", "8.5", "7.5", "7.0", "2.0", "3.0", "4.0", "6.0"]
        margin = stats.t.ppf(0.975, 4) * stats.sem(VALENCES["bright"])
        assert texts(page, ".mean")[::2] == [f"valence 7.6 ± {margin:.1f}", "valence 3.0"]
        assert texts(page, ".failures li") == ["dark/cut.jpg the JPEG is cut short"]
        best, worst = (page.locator(f"#plot [title^='{name}']").bounding_box() for name in ("bright/3", "dark/0"))
        assert best["x"] > worst["x"] and best["y"] < worst["y"]
        # Person 1 is away for the third of four seconds.
        lane = page.locator(".band").nth(1)
        spans = lane.evaluate("x => [...x.children].map(each => ['x', 'width'].map(name => +each.getAttribute(name)))")
        assert spans == [[0, 0.5], [0.75, 0.25]]
        lane.click(position={"x": lane.bounding_box()["width"] * 0.3, "y": 5})
        assert texts(page, "dialog h2, .card.lit h3") == ["clip.mp4 at 0:01", "Person 1"]
        page.keyboard.press("Escape")

        page.locator(".mix .row", has_text="neutral").click()
        page.get_by_label("Order").select_option("Least pleasant first")
        assert texts(page, ".tile small") == ["1.jpg", "2.jpg"]
        page.locator(".tile").first.click()
        page.keyboard.press("ArrowRight")
        (card,) = texts(page, ".card")
        assert texts(page, "dialog h2") == ["bright/2.jpg"] and card.count("neutral") == 1 and "rice paddy" in card
        assert "6.0 neither pleasant nor unpleasant (1 to 10); 80% likely between 5.1 and 7.9" in card
        page.keyboard.press("Escape")
        page.get_by_role("button", name="People", exact=True).click()
        assert texts(page, ".mix .row") == ["Peace 100% 3"] and page.locator(".tile").count() == 3
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 100)")


def test_on_a_phone_each_box_is_on_its_person_and_tied_to_a_card(opened, tmp_path):
    with opened(album(tmp_path), browsers.PHONE) as page:
        assert browsers.fits(page)
        page.locator(".tile").first.click()
        stage, box = (page.locator(each).first.bounding_box() for each in (".stage img", ".box"))
        scale = 640 / stage["width"]
        found = [box["x"] - stage["x"], box["y"] - stage["y"], box["width"], box["height"]]
        assert np.array(found) * scale == pytest.approx([64, 100, 240, 300], abs=2) and browsers.fits(page)
        tags = [tag.bounding_box() for tag in page.locator(".tag").all()]
        assert all(max(abs(a[k] - b[k]) for k in "xy") >= 24 for a, b in itertools.combinations(tags, 2))
        page.get_by_role("button", name="Person 3", exact=True).click()
        expect(page.locator(".card.lit h3")).to_be_in_viewport()
        assert texts(page, ".card.lit h3") == ["Person 3"] and "no face found" in texts(page, ".card.lit")[0]
        page.locator(".card", has_text="unclear").click()
        assert texts(page, ".tag.lit") == ["2"]
        expect(page.locator(".stage")).to_be_in_viewport()


def test_one_picture_is_shown_at_once_and_without_charts(opened):
    with opened([{"path": "a.jpg", "emotion": "awe", "valence": 7, "arousal": 4}], browsers.PHONE) as page:
        expect(page.locator(".tile")).to_be_in_viewport()
        assert texts(page, "h2:visible") == ["Gallery"]


def test_a_users_names_stay_text_and_any_fields_on_any_scale_are_shown(opened):
    closing = "</script><!--<script>"
    records = [
        {"path": f"{MARKUP}/{'long' * 40}.jpg", "emotion": closing, "scores": {closing: 0.9, "constructor": 0.1}},
        {"path": "b/2.jpg", "emotion": "__proto__", "neutral": True, "tags": {MARKUP: {MARKUP: 0.8}}, "note": MARKUP},
        {"path": "b/3.jpg", "numbers": {MARKUP: 1500}, "choices": {"$data": {"label": MARKUP}}, "people": [{}]},
        {"path": "b/4.jpg", "numbers": {MARKUP: -20000}},
        {"path": f"{MARKUP}.jpg", "error": MARKUP},
    ]
    with opened(records, browsers.PHONE, title=closing) as page:
        assert set(texts(page, ".mix .label")) == {closing, "__proto__"} and texts(page, ".strip b") == [
            "1,500",
            "-20,000",
        ]
        assert texts(page, ".failures li") == [f"{MARKUP}.jpg {MARKUP}"] and browsers.fits(page)
        page.locator(".tile").first.click()
        seen = []
        for _ in range(4):
            seen += texts(page, "dialog")
            assert browsers.fits(page) and page.locator("img").count() == 0
            page.keyboard.press("ArrowRight")
        assert all(MARKUP in text for text in seen) and "evokes little" in seen[1] and page.title() == closing
        assert not any(word in " ".join([*seen, *texts(page, "body")]) for word in ("undefined", "NaN", "null"))


def test_ten_thousand_records_make_a_small_document_that_can_be_searched(opened):
    ratings = np.random.default_rng(0).uniform(1, 9, (10_000, 2)).tolist()
    records = [{"path": f"{i % 7}/{i}.jpg", "valence": x, "arousal": y} for i, (x, y) in enumerate(ratings)]
    with opened(records) as page:
        assert page.locator("body *").count() < 2000 and page.locator(".folders li").count() == 7
        page.get_by_label("Order").select_option("Most pleasant first")
        page.locator("#gallery").get_by_role("button", name="Next").click()
        assert texts(page, ".tile small")[0] == f"{np.argsort(np.array(ratings)[:, 0])[-43]}.jpg"
        page.get_by_label("Search").fill("9999")
        assert texts(page, ".tile small") == ["9999.jpg"]
