import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from emotion_tf.detection import camera
from emotion_tf.detection.tracking import Tracker
from tests import pictures

TEMPLE, FLOWER = (Image.open(path).convert("RGB") for path in (pictures.TEMPLE, pictures.FLOWER))
NOBODY = np.zeros((0, 4))


def shot(photo=TEMPLE, pan=0):
    return photo.crop((pan, 120, pan + 400, 360))


def follow(frames, fps=1):
    """Each frame is a background and its people: (clothes, centre, height) or that with features."""
    track, found = Tracker(), []
    for index, (background, *people) in enumerate(frames):
        image, places = background.copy(), []
        for clothes, centre, height, *_ in people:
            places.append(np.int64([centre - height / 5, 120 - height / 2, centre + height / 5, 120 + height / 2]))
            image.paste(clothes, tuple(places[-1]))
        fractions = (np.reshape(places, (-1, 4)) / np.tile(image.size, 2)).clip(0, 1)
        found.append(track(index / fps, image, fractions, [x[3] if x[3:] else None for x in people]))
    return found


@pytest.mark.parametrize("fps", [1, 5])
@pytest.mark.parametrize("second", ["blue", "red"], ids=["unlike", "alike"])
def test_people_keep_their_numbers_as_they_cross(fps, second):
    steps = np.arange(0, 6, 1 / fps) * 56
    assert follow([(shot(), ("red", 60 + x, 120), (second, 340 - x, 120)) for x in steps], fps) == [[1, 2]] * len(steps)


def test_features_tell_apart_people_in_uniform_who_change_places():
    first, second = np.eye(2) + 0.6
    frames = [(shot(), ("red", x, 150, first), ("red", 400 - x, 150, second)) for x in (140, 140, 260)]
    assert follow(frames) == [[1, 2]] * 3


def test_someone_who_comes_closer_keeps_their_number():
    assert follow([(shot(), ("red", 200, height)) for height in (50, 75, 115, 170, 230)]) == [[1]] * 5


@pytest.mark.parametrize(("absence", "clothes", "number"), [(3, "red", 1), (7, "red", 2), (0, "blue", 2)])
def test_only_the_same_person_soon_after_gets_a_number_back(absence, clothes, number):
    frames = [*[(shot(), ("red", 150, 120))] * 2, *[(shot(),)] * absence, (shot(), (clothes, 160, 120))]
    assert follow(frames)[-1] == [number]


def test_a_pan_does_not_hand_numbers_along_a_row_of_people_alike():
    frames = [(shot(pan=pan), *(("red", x - pan, 90) for x in (200, 270, 340))) for pan in (0, 70, 140)]
    assert follow(frames) == [[1, 2, 3]] * 3


@pytest.mark.parametrize("bare", [False, True])
def test_a_cut_starts_new_tracks_though_the_person_stays(bare):
    before, after = (Image.new("RGB", (400, 240), x) for x in ("tan", "teal")) if bare else (shot(), shot(FLOWER))
    assert follow([(x, ("red", 150, 120)) for x in (before, before, after, after)]) == [[1], [1], [2], [2]]


def test_bars_and_a_logo_do_not_hide_a_cut():
    frames = [ImageOps.pad(shot(photo), (400, 700)) for photo in (TEMPLE, FLOWER)]
    for frame in frames:
        frame.paste(pictures.noise(0, (10, 10)).resize((70, 70), Image.Resampling.NEAREST), (20, 250))
    assert camera.motion(*(camera.View(frame, NOBODY) for frame in frames)) is None


def test_a_move_is_measured_and_a_change_of_exposure_is_no_cut():
    still, panned, dimmed = (
        camera.View(x, NOBODY) for x in (shot(), shot(pan=80), ImageEnhance.Brightness(shot()).enhance(0.8))
    )
    np.testing.assert_allclose(camera.motion(still, panned), [[1, 0, -0.2], [0, 1, 0]], atol=0.01)
    np.testing.assert_allclose(camera.motion(still, dimmed), camera.STILL)


def test_frames_that_are_black_or_tiny_and_boxes_that_fill_them_pass():
    for size in ((400, 240), (2, 2), (3000, 4)):
        track = Tracker()
        assert [track(time, Image.new("RGB", size), np.array([[0, 0, 1, 1]])) for time in (0, 30)] == [[1], [1]]
