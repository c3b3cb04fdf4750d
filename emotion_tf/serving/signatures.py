"""The tensors that go into and come out of a model, alike in its SavedModel and in `emotion-tf serve`."""

from typing import Any, NamedTuple

from emotion_tf.inference import formats
from emotion_tf.manifest import FACE, Manifest
from emotion_tf.results import Person, Prediction

DEFAULT = "serving_default"


class Spec(NamedTuple):
    dtype: str
    shape: tuple[int | None, ...]


def inputs(manifest: Manifest) -> dict[str, dict[str, Spec]]:
    """By signature. The first axis is the pictures, and in `boxes` and `face_bytes` the second is their people."""
    boxes = {"boxes": Spec("float32", (None, None, 4))} if manifest.head.is_mbn else {}
    found = {
        DEFAULT: {"image_bytes": Spec("string", (None,)), **boxes},
        "pixels": {"pixels": Spec("uint8", (None, None, None, 3)), **boxes},
    }
    if FACE in manifest.trunks:
        faces = {"face_bytes": Spec("string", (None, None))}
        found |= {"with_faces": found[DEFAULT] | faces, "pixels_with_faces": found["pixels"] | faces}
    return found


def outputs(manifest: Manifest) -> dict[str, Spec]:
    dtypes = {str: "string", bool: "bool", int: "int32", float: "float32"}
    leading = (None, None) if manifest.head.is_mbn else (None,)
    found = {}
    for name, value in blank(manifest).items():
        example, shape = (value[0], (len(value),)) if isinstance(value, list) else (value, ())
        found[name] = Spec(dtypes[type(example)], (*leading, *shape))
    return found | dict.fromkeys(("width", "height"), Spec("int32", (None,)))


def blank(manifest: Manifest) -> dict[str, Any]:
    """The outputs for a box that only pads its picture's list: zeros and empty strings."""
    example = formats.sample(None, manifest) if manifest.head.is_mbn else formats.sample(manifest, None)
    filled = values(example.people[0] if example.people else example)
    return {name: [type(x)() for x in v] if isinstance(v, list) else type(v)() for name, v in filled.items()}


def values(answer: Prediction | Person) -> dict[str, Any]:
    """One picture's or person's outputs, named as the columns of CSV are."""
    found: dict[str, Any] = {}
    if answer.scores:
        found |= {"emotion": max(answer.scores, key=answer.scores.__getitem__), **_scores("", answer.scores)}
    if answer.emotions is not None:
        found["emotions"] = ";".join(name for name in answer.scores or () if name in answer.emotions)
    for name in ("valence", "arousal", "dominance", "neutral"):
        if (value := getattr(answer, name, None)) is not None:
            found[name] = value
    if isinstance(answer, Prediction):
        found |= {f"attributes.{name}": "" if x is None else x for name, x in (answer.attributes or {}).items()}
        found |= {f"numbers.{name}": x for name, x in (answer.numbers or {}).items()}
        for name, choice in (answer.choices or {}).items():
            found |= {f"choices.{name}.label": choice.label, **_scores(f"choices.{name}.", choice.scores)}
        for name, scores in (answer.tags or {}).items():
            found |= _scores(f"tags.{name}.", scores)
    return found


def _scores(prefix: str, scores: dict[str, float]) -> dict[str, Any]:
    return {f"{prefix}scores": list(scores.values()), f"{prefix}classes": list(scores)}
