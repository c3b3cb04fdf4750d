"""A model as TensorFlow functions, from pictures to named outputs."""

import functools
from collections.abc import Callable

import keras
import tensorflow as tf

from emotion_tf import labels
from emotion_tf.backbones import taps
from emotion_tf.framing import Framing
from emotion_tf.inference.schema import Form
from emotion_tf.labels import Kind
from emotion_tf.manifest import BODY, CONTEXT, FACE, HAS_FACE, PICTURE, Manifest, output_name
from emotion_tf.media import images, tensor_images
from emotion_tf.models import saved
from emotion_tf.models.stored import FACE_MODEL, ModelFolder
from emotion_tf.serving import signatures

Tensors = dict[str, tf.Tensor]

# The view of the shipped `face`, beside a model's own.
_EXPRESSION = "shipped face"
_FACE_VIEWS = (FACE, _EXPRESSION)


class ExportedModel:
    """Views that have the same trunk share one copy of it. A model of people brings the shipped `face` along."""

    def __init__(self, model: ModelFolder) -> None:
        self._manifest, self._head = model.manifest, saved.head(model)
        self._framings = {view: trunk.framing for view, trunk in model.manifest.trunks.items()}
        networks = {view: saved.trunk(model, view) for view in model.manifest.trunks}
        if model.manifest.head.is_mbn:
            face = ModelFolder.open(FACE_MODEL)
            self._face_manifest, self._face_head = face.manifest, saved.head(face)
            networks[_EXPRESSION], self._framings[_EXPRESSION] = saved.trunk(face), face.manifest.picture.framing
        distinct = {network.identity: network for network in networks.values()}
        built = {identity: _traced(network.build()) for identity, network in distinct.items()}
        self._trunks = {view: built[network.identity] for view, network in networks.items()}

    def __call__(self, **inputs: tf.Tensor) -> Tensors:
        views = [view for view in self._trunks if view not in _FACE_VIEWS or "face_bytes" in inputs]
        if self._face_is_shared(views):
            views.remove(_EXPRESSION)
        kinds = {"size": tf.int32, **dict.fromkeys(views, tf.float32)} | (
            {"real": tf.bool} if "boxes" in inputs else {}
        )
        seen = tf.map_fn(functools.partial(self._look, views), inputs, fn_output_signature=kinds)
        sizes = dict(zip(("width", "height"), tf.unstack(seen["size"], 2, axis=1), strict=True))
        features = {view: self._trunks[view](tf.reshape(seen[view], (-1, *seen[view].shape[-3:]))) for view in views}
        if self._manifest.head.is_mbn:
            return self._people(inputs, features, seen["real"]) | sizes
        activated = _activated(self._manifest, self._head, features[PICTURE])
        return {name: _tensor(x, activated) for name, x in signatures.named_outputs(self._manifest).items()} | sizes

    def _face_is_shared(self, views: list[str]) -> bool:
        own, shipped = ((self._trunks.get(view), self._framings.get(view)) for view in _FACE_VIEWS)
        return FACE in views and own == shipped

    def _people(self, inputs: Tensors, features: dict[str, Tensors], real: tf.Tensor) -> Tensors:
        grid, count = tf.shape(real), tf.size(real)
        has_face = inputs["face_bytes"] != b"" if "face_bytes" in inputs else tf.zeros_like(real)
        pooled = {view: each["pooled"] for view, each in features.items()}
        pooled |= {CONTEXT: tf.repeat(pooled[CONTEXT], grid[1], axis=0)} if CONTEXT in pooled else {}
        pooled[HAS_FACE] = tf.cast(tf.reshape(has_face, (-1, 1)), tf.float32)
        own = _activated(self._manifest, self._head, pooled, count)
        of_face = features.get(_EXPRESSION) or features.get(FACE, {})
        expressions, found = _activated(self._face_manifest, self._face_head, of_face, count), {}
        for name, output in signatures.named_outputs(self._manifest).items():
            is_own = output.field.manifest == self._manifest
            rows, shown = _tensor(output, own if is_own else expressions), real if is_own else real & has_face
            rows = tf.reshape(rows, (grid[0], grid[1], *rows.shape[1:]))
            found[name] = tf.where(shown if rows.shape.rank == 2 else shown[..., None], rows, tf.zeros((), rows.dtype))
        return found

    def _look(self, views: list[str], inputs: Tensors) -> Tensors:
        """One picture's pixels for each view, its size, and which of its boxes are more than padding."""
        if "pixels" in inputs:
            image, size = inputs["pixels"], tf.shape(inputs["pixels"])[1::-1]
        else:
            side = images.DETAIL_SIDE if BODY in views else images.WORKING_SIDE
            image, size = tensor_images.decode(inputs["image_bytes"], side)
        found = {"size": size}
        if "boxes" in inputs:
            boxes, found["real"] = _in_fractions(inputs["boxes"], size)

        def body(framing: Framing, box: tf.Tensor) -> tf.Tensor:
            top, left, height, width = tf.unstack(tensor_images.window_of(box, *tf.unstack(tf.shape(image)[:2])))
            return tensor_images.framed(image[top : top + height, left : left + width], framing)

        for view in views:
            framing = self._framings[view]
            if view in (BODY, *_FACE_VIEWS):
                crop, each = (body, boxes) if view == BODY else (_face, inputs["face_bytes"])
                found[view] = tf.map_fn(functools.partial(crop, framing), each, fn_output_signature=tf.float32)
            else:
                found[view] = tensor_images.framed(image, framing)
        return found


def _in_fractions(boxes: tf.Tensor, size: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Boxes clipped to the picture, and which of them cover some of it."""
    limits = tf.cast(tf.tile(size, [2]), tf.float32)
    boxes = tf.clip_by_value(boxes, 0, limits)
    narrowest = tf.reduce_min(boxes[:, 2:] - boxes[:, :2], axis=1)
    specks = tf.reduce_any((narrowest > 0) & (narrowest < 0.99))
    with tf.control_dependencies(
        [tf.Assert(~specks, ["a box is under one pixel: give boxes in pixels, not fractions"])]
    ):
        return boxes / limits, narrowest > 0


def _face(framing: Framing, encoded: tf.Tensor) -> tf.Tensor:
    blank, read = lambda: tf.zeros((1, 1, 3), tf.uint8), lambda: tensor_images.decode(encoded, images.WORKING_SIDE)[0]
    return tensor_images.framed(tf.cond(encoded == b"", blank, read), framing)


def _traced(trunk: keras.Model) -> Callable[[tf.Tensor], Tensors]:
    """One graph that every signature calls."""
    vectors, signature = taps.vectors_only(trunk), [tf.TensorSpec(trunk.input["pixels"].shape)]
    function = tf.function(
        lambda pixels: taps.run(vectors, {"pixels": pixels}), input_signature=signature, autograph=False
    )
    # Inlines the parts that ConvNeXt compiles, which TensorFlow Serving would refuse without XLA.
    before = tf.config.functions_run_eagerly()
    tf.config.run_functions_eagerly(True)
    try:
        function.get_concrete_function()
    finally:
        tf.config.run_functions_eagerly(before)
    return function


def _activated(manifest: Manifest, head: keras.Model, features: Tensors, count: tf.Tensor | None = None) -> Tensors:
    """Each target's probabilities or number. Inputs that `features` lack are `count` rows of zeros."""
    inputs = {
        name: features[name] if name in features else tf.zeros((count, x.shape[1])) for name, x in head.input.items()
    }
    outputs, found = head(inputs, training=False), {}
    for index, target in enumerate(manifest.targets):
        raw = outputs[output_name(index)]
        if target.kind is Kind.NUMBER:
            found[target.name] = tf.clip_by_value(raw, *target.bounds) if target.bounds else raw
        else:
            found[target.name] = tf.nn.softmax(raw) if target.kind is Kind.CLASS else tf.sigmoid(raw)
    return found


def _tensor(output: signatures.Output, activated: Tensors) -> tf.Tensor:
    """`Field.value`, for a batch."""
    field, manifest = output.field, output.field.manifest
    values = field.values(activated, keras.ops)
    if field.form is Form.NUMBER:
        return values[:, 0]
    if field.form is Form.IN_ZONE:
        assert manifest.neutral
        return manifest.neutral.holds(values[:, 0], activated["arousal"][:, 0])
    classes = tf.constant([each.encode(errors="replace") for each in field.classes])
    best = tf.gather(classes, tf.argmax(values, axis=1))
    match field.form:
        case Form.LABEL:
            return best
        case Form.KNOWN_LABEL:
            return tf.where(best == labels.UNKNOWN, "", best)
        case Form.CLEAR_LABEL:
            return tf.where(activated[field.target.name][:, -1] > (manifest.unclear or 1), "", best)
        case Form.SCORES:
            return tf.tile(classes[None], (tf.shape(values)[0], 1)) if output.names else values
        case Form.PASSED:
            passed = tf.where(field.passes(values, keras.ops), classes + ";", "")
            return tf.strings.regex_replace(tf.strings.reduce_join(passed, axis=1), ";$", "")
        case Form.IS_NEUTRAL:
            return best == manifest.neutral_class
