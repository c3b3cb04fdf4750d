"""The tensors that go into and come out of a model, alike in its SavedModel and in `emotion-tf serve`."""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np

from emotion_tf.inference import schema
from emotion_tf.inference.schema import Field, Form
from emotion_tf.manifest import Manifest
from emotion_tf.models.stored import FACE_MODEL, ModelFolder
from emotion_tf.results import Person, Prediction

DEFAULT = "serving_default"
_DTYPES = {Form.NUMBER: "float32", Form.SCORES: "float32", Form.IS_NEUTRAL: "bool", Form.IN_ZONE: "bool"}
_BLANKS = {"string": "", "float32": 0.0, "bool": False}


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
    if manifest.head.is_mbn:
        faces = {"face_bytes": Spec("string", (None, None))}
        found |= {"with_faces": found[DEFAULT] | faces, "pixels_with_faces": found["pixels"] | faces}
    return found


class Output(NamedTuple):
    """One tensor: a field's value, or with `names`, the names of the classes that it scores."""

    field: Field
    names: bool = False

    @property
    def dtype(self) -> str:
        return "string" if self.names else _DTYPES.get(self.field.form, "string")

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.field.classes),) if self.field.form is Form.SCORES else ()


@functools.cache
def _face_manifest() -> Manifest:
    return ModelFolder.open(FACE_MODEL).manifest


def named_outputs(manifest: Manifest) -> dict[str, Output]:
    """Named as the columns of CSV are. Scores are one tensor, beside another of their classes."""
    found: dict[str, Output] = {}
    faces = schema.expression_fields(_face_manifest()) if manifest.head.is_mbn else []
    for field in [*schema.fields_of(manifest), *faces]:
        if field.form is Form.SCORES:
            stem = f"{field.name}." if field.place[0] == "tags" else field.name.removesuffix("scores")
            found |= {f"{stem}scores": Output(field), f"{stem}classes": Output(field, names=True)}
        else:
            found[field.name] = Output(field)
        if field.form is Form.PASSED:
            found["emotion"] = Output(Field(("scores",), Form.LABEL, field.target, manifest))
    return found


def outputs(manifest: Manifest) -> dict[str, Spec]:
    leading = (None, None) if manifest.head.is_mbn else (None,)
    found = {name: Spec(x.dtype, (*leading, *x.shape)) for name, x in named_outputs(manifest).items()}
    return found | dict.fromkeys(("width", "height"), Spec("int32", (None,)))


def blank(manifest: Manifest) -> dict[str, Any]:
    """The outputs for a box that only pads its picture's list: zeros and empty strings."""
    return {name: np.full(x.shape, _BLANKS[x.dtype]).tolist() for name, x in named_outputs(manifest).items()}


def values(manifest: Manifest, answer: Prediction | Person) -> dict[str, Any]:
    """One picture's or person's outputs."""
    record, found = dataclasses.asdict(answer), blank(manifest)
    for name, (field, names) in named_outputs(manifest).items():
        value = field.found_in(record)
        if isinstance(value, dict):
            scores = list(value) if names else list(value.values())
            found[name] = scores if field.form is Form.SCORES else max(value, key=value.__getitem__)
        elif field.form is Form.PASSED:
            found[name] = ";".join(each for each in field.classes if each in value)
        elif value is not None:
            found[name] = value
    return found
