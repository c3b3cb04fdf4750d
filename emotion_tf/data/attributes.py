"""Labels pictures with A4Net's four attributes, for data that comes without them."""

import numpy as np

from emotion_tf import labels
from emotion_tf.backbones.spec import TextTower
from emotion_tf.engines import words
from emotion_tf.vectors import Vectors

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Hasler and Süsstrunk (2003) call this value "extremely colourful".
_EXTREMELY_COLORFUL = 109.0

# The limits are cosines. The scene's was set by looking at contact sheets of validation pictures.
_MIN_SCENE_SIMILARITY = 0.087
# An expression needs both a face and a lead over a calm one. These and `_LOOK_BONUS` were fitted to the training rows
# of recipes/picture_data.py's expressions, where a wrong expression cost as much as a right one gained.
_MIN_EVIDENCE, _LEAD_WEIGHT = 0.04, 0.75
_PEOPLE = ("man", "woman", "child", "group of people")
_FACE_PROMPTS = ("a portrait of a {}.", "a photo of the face of a {}.", "a {} looking at the camera.")
_NOT_FACES = (
    *("a landscape", "an object", "an animal", "a building", "food", "a room", "a distant crowd", "text"),
    *("a plant", "a vehicle", "a person seen from behind", "a silhouette", "a hand", "a statue"),
    *("a tiny figure in the distance", "a toy"),
)
# In the order of labels.EXPRESSIONS. A neutral face has no expression, like no face.
_LOOKS = ("an angry", "a disgusted", "a frightened", "a happy, smiling", "a sad", "a surprised", "a calm, neutral")
# Without this, mild smiles read as neutral, and neutral faces as disgusted.
_LOOK_BONUS = np.array([-0.005, -0.025, -0.01, 0.01, 0, -0.005, 0])
_LOOK_PROMPTS = ("a photo of a person with {} face.", "{} facial expression.")


def measure(pixels: np.ndarray) -> Vectors:
    """Mean BT.601 luma, and Hasler and Süsstrunk's colourfulness, each from 0 to 1."""
    red, green, blue = channels = pixels.reshape(-1, 3).T.astype(np.float32, order="C")
    red_green, yellow_blue = red - green, (red + green) / 2 - blue
    spread = np.hypot(red_green.std(), yellow_blue.std())
    colorfulness = (spread + 0.3 * np.hypot(red_green.mean(), yellow_blue.mean())) / _EXTREMELY_COLORFUL
    return {
        "brightness": np.array([_LUMA @ channels.mean(axis=1) / 255], np.float32),
        "colorfulness": np.array([min(colorfulness, 1)], np.float32),
    }


class ZeroShotLabeller:
    """Picks the scene and the expression whose description lies nearest to a picture's embedding."""

    def __init__(self, tower: TextTower) -> None:
        self._scenes = words.embed_names(tower, labels.SCENES, ["this is a photo of a {}."])
        self._faces = words.embed_names(tower, _PEOPLE, _FACE_PROMPTS)
        self._not_faces = words.embed_names(tower, _NOT_FACES, ["a photo of {}."])
        looks = words.embed_names(tower, _LOOKS, _LOOK_PROMPTS)
        # Without what all faces share, no wording wins just by sounding more like a photo of a face.
        shared = words.unit(self._faces.mean(axis=0))
        self._looks = looks - np.outer(looks @ shared, shared)

    def __call__(self, embeddings: np.ndarray) -> Vectors:
        """Each picture's class index, of shape (pictures, 1), for each attribute."""
        pictures = words.unit(embeddings)
        scenes = pictures @ self._scenes.T
        scene = np.where(scenes.max(axis=1) >= _MIN_SCENE_SIMILARITY, scenes.argmax(axis=1), len(labels.SCENES))
        margin = (pictures @ self._faces.T).max(axis=1) - (pictures @ self._not_faces.T).max(axis=1)
        looks = pictures @ self._looks.T + _LOOK_BONUS
        evidence = margin + _LEAD_WEIGHT * (looks.max(axis=1) - looks[:, -1])
        look = np.where(evidence >= _MIN_EVIDENCE, looks.argmax(axis=1), len(labels.EXPRESSIONS))
        return {"scene": scene[:, None].astype("f4"), "facial_expression": look[:, None].astype("f4")}

    def linear_form(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A direction and an offset for each class, whose largest sum is this labeller's choice, or near it."""
        if name == "scene":
            offsets = np.append(np.zeros(len(self._scenes)), _MIN_SCENE_SIMILARITY)
            return np.vstack([self._scenes, np.zeros_like(self._scenes[0])]), offsets
        directions = self._looks.copy()
        directions[-1] += (self._not_faces.mean(axis=0) - self._faces.mean(axis=0)) / 2
        return directions, _LOOK_BONUS + np.append(np.zeros(len(labels.EXPRESSIONS)), _MIN_EVIDENCE)
