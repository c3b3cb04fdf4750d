import numpy as np
from PIL import Image, ImageDraw

from emotion_tf.detection import everybody, faces
from emotion_tf.media import boxes
from tests import emotic, pictures

SIZE = (400, 400)
FACE, NEIGHBOUR, BODY = [130, 20, 180, 80], [220, 60, 260, 110], [60, 10, 250, 390]


def found(face_boxes, bodies, detect=emotic.red_patches):
    """Each person's box, and the left edge of their face to the nearest ten. Earlier bodies are surer."""
    image = Image.new("RGB", SIZE, "grey")
    for box in face_boxes:
        ImageDraw.Draw(image).rectangle(box, "red")
    fractions = boxes.as_fractions(np.reshape(bodies, (-1, 4)), SIZE)
    people = everybody.find(detect, image, fractions, 1 - np.arange(len(bodies)) / 100)
    return [(boxes.in_pixels(x.box, SIZE).round().tolist(), x.face and round(x.face.box[0] * 40) * 10) for x in people]


def test_a_face_without_a_body_is_a_person_whose_box_holds_it_inside_the_picture():
    ((box, face),) = found([[350, 10, 395, 60]], [])
    assert face == 350 and box[0] < 340 and box[1:3] == [0, 400] and box[3] > 100


def test_a_doubtful_face_joins_a_body_but_makes_no_person():
    def doubtful(pixels):
        return np.where(np.arange(15) == 4, 0.75, emotic.red_patches(pixels))

    assert found([FACE, [320, 60, 360, 110]], [BODY], doubtful) == [(BODY, 130)]


def test_a_second_box_on_one_person_goes_and_leaves_the_neighbour_their_face():
    person, neighbour = found([FACE, NEIGHBOUR], [BODY, [70, 12, 265, 160]])
    assert person == (BODY, 130) and neighbour[1] == 220 and neighbour[0][0] > 150


def test_a_child_in_arms_is_no_second_box():
    child = [70, 140, 170, 330]
    assert found([FACE, [90, 145, 140, 195]], [BODY, child]) == [(BODY, 130), (child, 90)]


def test_someone_who_bends_down_is_not_counted_twice():
    assert found([[130, 300, 180, 360]], [BODY]) == [(BODY, None)]


def test_without_a_face_detector_the_bodies_stay():
    assert found([FACE], [BODY], None) == [(BODY, None)]


def test_yunet_finds_one_person_in_a_tight_crop_and_nobody_in_a_temple(real_face_detector):
    detect, nobody = faces.detector(), (np.empty((0, 4)), np.empty(0))
    (person,) = everybody.find(detect, Image.open(pictures.PORTRAIT).crop((175, 130, 355, 335)), *nobody)
    assert person.face and boxes.area(person.box) > 0.95
    assert not everybody.find(detect, Image.open(pictures.TEMPLE), *nobody)
