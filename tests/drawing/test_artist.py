import dataclasses
import itertools

import numpy as np
import pytest
from PIL import Image, ImageColor

from emotion_tf.drawing import artist, lettering, palette, tags
from emotion_tf.drawing.timeline import Timeline
from emotion_tf.media import boxes
from emotion_tf.results import Choice, Person, Prediction

GREY = Image.new("RGB", (300, 200), "grey")
ANSWER = {"emotions": ["Happiness", "Engagement", "Doubt/Confusion"], "expression": "happy", "valence": 6, "arousal": 5}


def crowd(count, **fields):
    """All in one corner, where their tags would hide one another."""
    return Prediction(None, 600, 400, people=[Person([0, 0, 40 + x, 90], **ANSWER) for x in range(count)], **fields)


def pixels_of(image, number):
    return (np.asarray(image) == ImageColor.getrgb(palette.colour(number))).all(axis=-1)


@pytest.fixture
def written(monkeypatch):
    """Each line that is drawn, which must lie wholly on its sheet."""
    lines, write = [], lettering.write

    def recording(pen, corner, text, size, *ink):
        assert min(corner) >= 0 and corner[0] + lettering.width(text, size) <= pen.im.size[0]
        assert corner[1] + lettering.line_height(size) <= pen.im.size[1]
        lines.append(text)
        write(pen, corner, text, size, *ink)

    monkeypatch.setattr(lettering, "write", recording)
    return lines


def test_no_colour_comes_twice_and_each_has_an_ink_of_wcag_contrast():
    def luminance(name):
        signal = np.array(ImageColor.getrgb(name)) / 255
        return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4) @ [0.2126, 0.7152, 0.0722]

    colours = list(map(palette.colour, range(1, 1001)))
    assert len(set(colours)) == 1000
    for colour in colours:
        dark, light = sorted(map(luminance, (colour, palette.ink(colour))))
        assert (light + 0.05) / (dark + 0.05) > 5


@pytest.mark.parametrize("count", [1, 12, 35])
def test_everyone_has_a_whole_tag_and_an_entry(written, count):
    drawn = artist.draw(GREY, crowd(count))
    assert written.count("face: happy") == count
    for number in range(1, count + 1):
        found = pixels_of(drawn, number)
        assert found[:, :900].sum() > 150 and found[:, 900:].sum() > 150


@pytest.mark.parametrize("seed", range(3))
def test_tags_stay_in_the_picture_and_off_each_other_and_off_faces(seed):
    corners = np.random.default_rng(seed).uniform(0, 290, (25, 2))
    named = [tags.Tag(number, f"{number} happy", np.r_[x, x + 10]) for number, x in enumerate(corners, 1)]
    face = np.array([100, 100, 150, 150])
    spots = np.array(list(tags.places((400, 300), named, 14, [face])))
    assert spots.min() >= 0 and (spots[:, 2:] <= (400, 300)).all()
    assert not any(boxes.shared_area(*pair) for pair in itertools.combinations(spots, 2))
    assert (boxes.shared_area(spots, face) < 0.25 * boxes.area(spots)).all()


def test_a_videos_frames_have_one_size_and_a_track_keeps_its_colour(written):
    assert len({artist.draw(GREY, crowd(count, timestamp=1.0)).size for count in (0, 3, 40)}) == 1
    assert written.count("face: happy") == 43
    drawn = artist.draw(GREY, Prediction(None, 600, 400, timestamp=0, people=[Person([300, 200, 400, 300], track=9)]))
    assert pixels_of(drawn, 9)[375, 450] and not pixels_of(drawn, 1).any()


def test_long_names_are_wrapped_whole_and_neutral_is_said_once(written):
    name = "x" * 150
    found = Prediction(emotion="neutral", scores={"neutral": 0.7}, neutral=True, choices={"mood": Choice(name, {})})
    artist.draw(GREY, dataclasses.replace(found, width=9, height=9, people=[Person([0, 0, 9, 9], emotion=name)]))
    assert ("".join(written).count(name), "".join(written).count("neutral")) == (2, 1)


@pytest.mark.parametrize("names", [("гнев", "смех"), ("غضب", "فرح"), ("喜び", "怒り"), ("दुख", "सुख")])
def test_names_in_any_script_can_be_told_apart(names):
    first, second = (artist.draw(GREY, Prediction(emotion=name, scores={name: 1})) for name in names)
    assert first.tobytes() != second.tobytes()


def test_the_plot_is_on_the_predictions_own_scale(written):
    person = Person([0, 0, 9, 9], valence=0.5, arousal=-0.5)
    artist.draw(GREY, Prediction(None, 9, 9, rating_scale=[-3, 3], people=[person]))
    assert written.count("-3") == written.count("3") == 2


def test_the_timeline_has_a_lane_for_each_track(tmp_path):
    timeline = Timeline()
    for second, tracks in enumerate([(1, 2), (2,), (2, 1), (7,)]):
        people = [Person([0, 0, 9, 9], track=track, emotion=f"$of_{track}^", valence=track) for track in tracks]
        timeline.add(Prediction(timestamp=second, scores={"_$a^$": 0.5}, people=people))
    scores, lanes = timeline.figure().axes
    assert [text.get_text() for text in scores.get_legend().get_texts()] == ["_$a^$"]
    assert [label.get_text() for label in lanes.get_yticklabels()] == ["1", "2", "7"]
    spans = [band.get_paths()[0].get_extents().intervalx.tolist() for band in lanes.collections]
    assert spans == [[0, 1], [2, 3], [0, 3], [3, 4]]
    timeline.save(tmp_path / "timeline.png")
    assert pixels_of(Image.open(tmp_path / "timeline.png").convert("RGB"), 7).any()
