import numpy as np
import pytest
from PIL import Image, ImageDraw

from emotion_tf.detection import face_crops, faces
from emotion_tf.media import boxes
from tests import emotic, pictures

SIZE = (300, 400)


def found(face_boxes, bodies):
    image = Image.new("RGB", SIZE, "grey")
    for left, top, right, bottom in face_boxes:
        ImageDraw.Draw(image).rectangle((left, top, right - 1, bottom - 1), "red")
    chosen = faces.find(emotic.red_patches, image, boxes.as_fractions(np.array(bodies), SIZE))
    distances = [face and np.abs(boxes.in_pixels(face.box, SIZE) - face_boxes).max(axis=1) for face in chosen]
    return [None if each is None else int(np.flatnonzero(each < 3)[0]) for each in distances]


def test_a_parent_and_the_child_in_their_arms_each_get_their_own_face():
    parent, child = [50, 10, 250, 390], [60, 130, 170, 330]
    assert found([[125, 15, 175, 70], [85, 135, 145, 195]], [child, parent]) == [1, 0]


def test_someone_turned_away_does_not_take_another_persons_face():
    turned_away, behind = [50, 10, 250, 390], [190, 20, 260, 200]
    assert found([[208, 24, 242, 60]], [turned_away, behind]) == [None, 0]
    assert found([[100, 300, 150, 350]], [turned_away]) == [None]
    assert found([[140, 20, 150, 30]], [turned_away]) == [None]


def test_a_face_at_the_edge_is_squared_and_padded_not_stretched():
    image = Image.new("RGB", (100, 100), "white")
    pixels = face_crops.square(image, np.array([0, 20, 24, 68]))
    assert pixels.shape == (48, 48) and (pixels[:, :12] == 0).all() and (pixels[:, 12:] == 255).all()


@pytest.mark.parametrize(("degrees", "side"), [(0, 100), (25, 40), (-40, 300)])
def test_a_portrait_has_its_eyes_and_mouth_where_raf_db_has_them(degrees, side):
    wanted = np.array([[0.279, 0.333], [0.721, 0.333], [0.5, 0.57], [0.315, 0.74], [0.685, 0.74]])
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    *landmarks, centre = (np.array([*wanted, [0.5, 0.47]]) - 0.5) @ [[cos, sin], [-sin, cos]] * side + [260, 240]
    image = Image.new("RGB", (500, 500))
    for index, colour in ((0, "red"), (1, "lime"), (4, "blue")):
        ImageDraw.Draw(image).circle(tuple(landmarks[index]), side / 15, colour)
    portrait = face_crops.portrait(image, np.r_[centre - 0.57 * side, centre + 0.57 * side], np.array(landmarks))
    seen = [np.argwhere(portrait[..., channel] > 127).mean(axis=0)[::-1] + 0.5 for channel in range(3)]
    np.testing.assert_allclose(np.array(seen) / len(portrait), wanted[[0, 1, 4]], atol=0.025)


def test_enhancing_calms_noise_and_steepens_an_edge():
    edge = np.tile(np.interp(np.arange(48), [22, 26], [80, 160]), (48, 1))
    noisy = (edge + np.random.default_rng(0).normal(0, 1.5, edge.shape)).astype(np.uint8)
    enhanced = face_crops.enhance(noisy).astype(float)
    assert enhanced[:, :15].std() < noisy[:, :15].std()
    assert np.ptp(enhanced.mean(axis=0)) > np.ptp(noisy.mean(axis=0)) + 5


def test_yunet_finds_a_real_face(real_face_detector):
    image = Image.open(pictures.PORTRAIT)
    face, nothing = faces.finder()(image, np.array([[0, 0, 1, 1], [0, 0.7, 1, 1]]))
    assert boxes.iou(boxes.in_pixels(face.box, image.size), np.array([175, 110, 355, 335])) > 0.6 and nothing is None


def test_two_given_boxes_on_one_person_share_a_face_and_leave_the_neighbours():
    assert found([[130, 20, 180, 80], [220, 60, 260, 110]], [[60, 10, 250, 390], [70, 12, 265, 160]]) == [0, 0]
