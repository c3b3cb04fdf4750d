import numpy as np
from PIL import Image

from emotion_tf.inference import repeats
from tests import pictures


class Echo:
    def map(self, prepare, items):
        yield from list(map(prepare, items))  # All are prepared before any result is seen, as with many workers.


def sources_of_outputs(frames):
    """For each (video, pixels), the number of the frame whose pass it got."""

    def glimpse(number):
        video, pixels = frames[number]
        return video and repeats.Glimpse.of(video, None, Image.fromarray(pixels.clip(0, 255).astype(np.uint8)))

    found = repeats.mapped(Echo(), lambda number: {"number": number}, glimpse, range(len(frames)))
    return [outputs["number"] for _, outputs in found]


def test_only_a_frame_that_shows_the_same_in_the_same_video_is_spared():
    still = np.asarray(pictures.crop("china.jpg", 0), float)
    grainy, entered = still + np.random.default_rng(0).normal(0, 8, still.shape), still.copy()
    entered[20:50, 20:35] = 0
    frames = [("a", still), ("a", grainy), ("a", entered), ("a", still), ("b", still), (None, still), (None, still)]
    assert sources_of_outputs(frames) == [0, 0, 2, 0, 4, 5, 6]


def test_a_slow_fade_is_not_followed_step_by_step():
    assert sources_of_outputs([("a", np.full((32, 32, 3), 100 + 2 * step)) for step in range(5)]) == [0, 0, 2, 2, 4]
