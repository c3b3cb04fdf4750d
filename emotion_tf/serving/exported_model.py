"""A model as TensorFlow functions, from pictures to named outputs."""

import functools
from collections.abc import Callable

import keras
import tensorflow as tf

from emotion_tf import labels
from emotion_tf.backbones import taps
from emotion_tf.inference.schema import Form
from emotion_tf.labels import Kind, Target
from emotion_tf.manifest import BODY, CONTEXT, FACE, HAS_FACE, PICTURE, output_name
from emotion_tf.media import images, tensor_images
from emotion_tf.models import saved
from emotion_tf.models.stored import ModelFolder
from emotion_tf.serving import signatures

Tensors = dict[str, tf.Tensor]


class ExportedModel:
    """Views that have the same trunk share one copy of it."""

    def __init__(self, model: ModelFolder) -> None:
        self._manifest, self._head = model.manifest, saved.head(model)
        networks = {view: saved.trunk(model, view) for view in model.manifest.trunks}
        distinct = {network.identity: network for network in networks.values()}
        built = {identity: _traced(network.build()) for identity, network in distinct.items()}
        self._trunks = {view: built[network.identity] for view, network in networks.items()}
        self._widths = model.manifest.head.widths

    def __call__(self, **inputs: tf.Tensor) -> Tensors:
        views = [view for view in self._manifest.trunks if view != FACE or "face_bytes" in inputs]
        kinds = {"size": tf.int32, **dict.fromkeys(views, tf.float32)} | (
            {"real": tf.bool} if "boxes" in inputs else {}
        )
        seen = tf.map_fn(functools.partial(self._look, views), inputs, fn_output_signature=kinds)
        sizes = dict(zip(("width", "height"), tf.unstack(seen["size"], 2, axis=1), strict=True))
        if not self._manifest.head.is_mbn:
            return self._answer(self._trunks[PICTURE](seen[PICTURE])) | sizes

        grid, features = tf.shape(inputs["boxes"])[:2], {}
        for view in views:
            pooled = self._trunks[view](tf.reshape(seen[view], (-1, *seen[view].shape[-3:])))["pooled"]
            features[view] = tf.repeat(pooled, grid[1], axis=0) if view == CONTEXT else pooled
        if FACE in views:
            features[HAS_FACE] = tf.cast(tf.reshape(inputs["face_bytes"], (-1, 1)) != b"", tf.float32)
        unseen = {name: tf.zeros((tf.reduce_prod(grid), width)) for name, width in self._widths.items()}
        found = {}
        for name, rows in self._answer(unseen | features).items():
            rows = tf.reshape(rows, (grid[0], grid[1], *rows.shape[1:]))
            real = seen["real"] if rows.shape.rank == 2 else seen["real"][..., None]
            found[name] = tf.where(real, rows, tf.zeros((), rows.dtype))
        return found | sizes

    def _look(self, views: list[str], inputs: Tensors) -> Tensors:
        """One picture's pixels for each view, its size, and which of its boxes are more than padding."""
        if "pixels" in inputs:
            image, size = inputs["pixels"], tf.shape(inputs["pixels"])[1::-1]
        else:
            image, size = tensor_images.decode(
                inputs["image_bytes"], images.DETAIL_SIDE if BODY in views else images.WORKING_SIDE
            )
        framings, found = {view: trunk.framing for view, trunk in self._manifest.trunks.items()}, {"size": size}
        if "boxes" in inputs:
            boxes = tf.clip_by_value(inputs["boxes"] / tf.cast(tf.tile(size, [2]), tf.float32), 0, 1)
            found["real"] = tf.reduce_all(boxes[:, 2:] > boxes[:, :2], axis=1)

        def body(box: tf.Tensor) -> tf.Tensor:
            top, left, height, width = tf.unstack(tensor_images.window_of(box, *tf.unstack(tf.shape(image)[:2])))
            return tensor_images.framed(image[top : top + height, left : left + width], framings[BODY])

        def face(encoded: tf.Tensor) -> tf.Tensor:
            blank, read = (
                lambda: tf.zeros((1, 1, 3), tf.uint8),
                lambda: tensor_images.decode(encoded, images.WORKING_SIDE)[0],
            )
            return tensor_images.framed(tf.cond(encoded == b"", blank, read), framings[FACE])

        for view in views:
            if view in (BODY, FACE):
                crop, each = (body, boxes) if view == BODY else (face, inputs["face_bytes"])
                found[view] = tf.map_fn(crop, each, fn_output_signature=tf.float32)
            else:
                found[view] = tensor_images.framed(image, framings[view])
        return found

    def _answer(self, features: Tensors) -> Tensors:
        manifest, outputs = self._manifest, self._head({name: features[name] for name in self._widths}, training=False)
        activated = {t.name: _activated(t, outputs[output_name(index)]) for index, t in enumerate(manifest.targets)}
        return {name: _tensor(output, activated) for name, output in signatures.named_outputs(manifest).items()}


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


def _activated(target: Target, outputs: tf.Tensor) -> tf.Tensor:
    if target.kind is Kind.NUMBER:
        return tf.clip_by_value(outputs, *target.bounds) if target.bounds else outputs
    return tf.nn.softmax(outputs) if target.kind is Kind.CLASS else tf.sigmoid(outputs)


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
            passed = tf.where(values >= manifest.thresholds[field.target.name], classes + ";", "")
            return tf.strings.regex_replace(tf.strings.reduce_join(passed, axis=1), ";$", "")
        case Form.IS_NEUTRAL:
            return best == manifest.neutral_class
