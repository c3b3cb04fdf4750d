"""TensorFlow Serving's REST API, answered by a predictor. A string in a request is a picture's bytes, never a name."""

import base64
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from emotion_tf.errors import EmotionError, PictureError
from emotion_tf.inference import jobs
from emotion_tf.inference.analysis import Analysis, Job
from emotion_tf.inference.predictor import Predictor
from emotion_tf.manifest import Manifest
from emotion_tf.media import boxes, images
from emotion_tf.serving import signatures
from emotion_tf.serving.limits import MAX_PICTURES, BadRequest, Limits
from emotion_tf.serving.signatures import Spec

VERSION = "1"
_PADDING = "fill each picture's list up with [0, 0, 0, 0], to one length of at least 1"
_DTYPES = {"float32": "DT_FLOAT"}


def status() -> dict[str, Any]:
    state = {"version": VERSION, "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
    return {"model_version_status": [state]}


def metadata(name: str, manifest: Manifest) -> dict[str, Any]:
    def described(specs: Mapping[str, Spec]) -> dict[str, Any]:
        return {
            key: {
                "dtype": _DTYPES.get(spec.dtype, f"DT_{spec.dtype.upper()}"),
                "tensor_shape": {
                    "dim": [{"size": str(n or -1), "name": ""} for n in spec.shape],
                    "unknown_rank": False,
                },
                "name": f"{key}:0",
            }
            for key, spec in specs.items()
        }

    shared = {"outputs": described(signatures.outputs(manifest)), "method_name": "tensorflow/serving/predict"}
    found = {key: {"inputs": described(inputs), **shared} for key, inputs in signatures.inputs(manifest).items()}
    return {
        "model_spec": {"name": name, "signature_name": "", "version": VERSION},
        "metadata": {"signature_def": {"signature_def": found}},
    }


def predict(
    model: Predictor,
    body: bytes,
    limits: Limits | None = None,
    while_wanted: Callable[[Iterable[Any]], Iterable[Any]] = iter,
) -> dict[str, Any]:
    """`while_wanted` passes pictures on, and may raise to end the work early."""
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"the body is not JSON: {error}") from error
    if not isinstance(request, dict) or ("instances" in request) == ("inputs" in request):
        raise BadRequest('expected a JSON object with either "instances" or "inputs"')
    offered, signature = signatures.inputs(model.manifest), request.get("signature_name") or signatures.DEFAULT
    if not isinstance(signature, str) or signature not in offered:
        raise BadRequest(f"expected one of the signatures {', '.join(offered)}; got {signature!r:.100}")
    names = list(offered[signature])
    instances = _rows(request["instances"], names) if "instances" in request else _columns(request["inputs"], names)
    if not 0 < len(instances) <= MAX_PICTURES:
        raise BadRequest(f"expected from 1 to {MAX_PICTURES} pictures; got {len(instances)}")
    _check_rectangular(instances)
    work = while_wanted(_job(number, instance, limits or Limits()) for number, instance in enumerate(instances))
    analyses = while_wanted(model.analyse(work, detect=False, find_faces=False))
    rows = [_outputs(model.manifest, analysis) for analysis in analyses]
    return {"predictions": rows} if "instances" in request else {"outputs": {k: [r[k] for r in rows] for k in rows[0]}}


def _rows(instances: object, names: Sequence[str]) -> list[dict[str, Any]]:
    if not isinstance(instances, list):
        raise BadRequest('expected "instances" to be a list')
    return [_by_name(instance, names) for instance in instances]


def _columns(inputs: object, names: Sequence[str]) -> list[dict[str, Any]]:
    columns = _by_name(inputs, names).values()
    if not all(isinstance(column, list) for column in columns) or len(set(map(len, columns))) > 1:
        raise BadRequest("expected each input to be a list with an element for each picture")
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _by_name(value: object, names: Sequence[str]) -> dict[str, Any]:
    """A signature's only input may come without its name."""
    named = value if isinstance(value, dict) and "b64" not in value else {names[0]: value}
    if set(named) != set(names):
        raise BadRequest(f"expected the inputs {', '.join(names)}; got {', '.join(named):.200}")
    return {name: named[name] for name in names}


def _check_rectangular(instances: Sequence[Mapping[str, Any]]) -> None:
    """The pictures' values of an input become one tensor, so TensorFlow Serving takes only those of one shape."""
    for name, advice in (("boxes", _PADDING), ("pixels", "send pictures of different sizes as image_bytes")):
        shapes = [_shape(instance.get(name)) for instance in instances]
        if other := next((number for number, shape in enumerate(shapes) if shape != shapes[0]), None):
            raise BadRequest(
                f"{name} has the shape {shapes[0]} in picture 0 and {shapes[other]} in picture {other}: {advice}"
            )


def _shape(value: object) -> list[int]:
    """As the first element at each depth has it."""
    shape = []
    while isinstance(value, list):
        shape.append(len(value))
        value = value[0] if value else None
    return shape


def _job(number: int, instance: Mapping[str, Any], limits: Limits) -> Job:
    """Its origin is its number, and which of its boxes are more than padding."""
    try:
        source = _bytes(instance["image_bytes"]) if "image_bytes" in instance else _pixels(instance["pixels"])
        limits.check_size(*images.size_of(source))
        if "boxes" not in instance:
            return Job(source, origin=(number, None))
        given = _numbers(instance["boxes"], "boxes")
        if given.shape[1:] != (4,):
            raise BadRequest(
                f"expected boxes as [[x1, y1, x2, y2], ...]; got the shape {list(given.shape)}: {_PADDING}"
            )
        upright = images.decode(source)
        real = boxes.area(boxes.as_fractions(given, (upright.width, upright.height))) > 0
        crops = instance.get("face_bytes", [""] * len(given))
        if not isinstance(crops, list) or len(crops) != len(given):
            raise BadRequest('expected in face_bytes a crop, or "", for each box')
        if len(given) > jobs.MAX_BOXES:
            raise BadRequest(f"a picture takes at most {jobs.MAX_BOXES} boxes, padding included; got {len(given)}")
        checked = jobs.checked_boxes(given[real])
        faces = [_face(_bytes(crop), limits) for crop, wanted in zip(crops, real, strict=True) if wanted]
        return Job(source, boxes=checked, faces=faces, origin=(number, real))
    except EmotionError as error:
        raise BadRequest(f"picture {number}: {error}") from error


def _bytes(value: object) -> bytes:
    if value == "":
        return b""
    try:
        return base64.b64decode("".join(value["b64"].split()), validate=True)  # type: ignore[index]
    except (TypeError, KeyError, ValueError, AttributeError) as error:
        raise BadRequest('expected a picture\'s bytes as {"b64": "<base64>"}') from error


def _numbers(value: object, name: str) -> np.ndarray:
    try:
        found = np.array(value)
    except ValueError as error:
        raise BadRequest(f"the rows of {name} differ in length") from error
    if found.dtype.kind not in "iuf" or not found.ndim or not np.isfinite(found).all():
        raise BadRequest(f"expected {name} to be lists of numbers")
    return found.astype(float) if name == "boxes" else found


def _pixels(value: object) -> np.ndarray:
    found = _numbers(value, "pixels")
    if found.dtype.kind == "f" or found.shape[2:] != (3,) or found.min() < 0 or found.max() > 255:
        raise BadRequest("expected pixels of shape (height, width, 3), as whole numbers from 0 to 255")
    return found.astype(np.uint8)


def _face(encoded: bytes, limits: Limits) -> np.ndarray | None:
    if not encoded:
        return None
    try:
        limits.check_size(*images.size_of(encoded))
        return np.asarray(images.decode(encoded).image)
    except PictureError as error:
        raise BadRequest(f"a face crop: {error}") from error


def _outputs(manifest: Manifest, analysis: Analysis) -> dict[str, Any]:
    found, (number, real) = analysis.prediction, analysis.job.origin
    if found.error:
        raise BadRequest(f"picture {number}: {found.error}")
    size = {"width": found.width, "height": found.height}
    if found.people is None:
        return signatures.values(manifest, found) | size
    people, blank = iter(found.people), signatures.blank(manifest)
    rows = [signatures.values(manifest, next(people)) if wanted else blank for wanted in real]
    return {name: [row[name] for row in rows] for name in blank} | size
