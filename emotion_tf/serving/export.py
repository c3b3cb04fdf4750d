"""A model as a SavedModel, in TensorFlow Serving's layout."""

import io
import os
from pathlib import Path

import numpy as np
import tensorflow as tf
from PIL import Image
from tensorflow_serving.apis import prediction_log_pb2

from emotion_tf.errors import EmotionError
from emotion_tf.models.stored import MANIFEST, ModelFolder
from emotion_tf.serving import signatures
from emotion_tf.serving.exported_model import ExportedModel
from emotion_tf.system import atomic

WARM_UP = "assets.extra/tf_serving_warmup_requests"


def export(model: ModelFolder, folder: Path) -> Path:
    """Writes the next version under `folder`, and returns its path."""
    model.manifest.check_reportable()
    if folder.exists() and not folder.is_dir():
        raise EmotionError(f"{folder} is not a folder")
    with atomic.locked(folder / "versions", wait=True):
        versions = [int(name) for name in os.listdir(folder) if name.isascii() and name.isdigit()]
        target, graph = folder / str(max(versions, default=0) + 1), ExportedModel(model)
        functions = {}
        for name, inputs in signatures.inputs(model.manifest).items():
            specs = {key: tf.TensorSpec(spec.shape, spec.dtype, key) for key, spec in inputs.items()}
            functions[name] = tf.function(graph.__call__, autograph=False).get_concrete_function(**specs)
        # The bare variables alone: a Keras model among a module's attributes is stored twice, and Serving rejects it.
        module = tf.Module()
        module.weights = list({id(v): v for function in functions.values() for v in function.variables}.values())
        try:
            with atomic.staged(target, alone=True) as scratch:
                tf.saved_model.save(module, os.fspath(scratch), functions)
                (scratch / WARM_UP).parent.mkdir()
                (scratch / WARM_UP).with_name(MANIFEST).write_bytes(model.manifest_file())
                _write_warm_up(model, scratch / WARM_UP)
        except tf.errors.OpError as error:
            raise EmotionError(f"cannot write {target}: {error.message}") from error
    return target


def _write_warm_up(model: ModelFolder, path: Path) -> None:
    picture = Image.radial_gradient("L").convert("RGB")
    picture.save(encoded := io.BytesIO(), "JPEG")
    examples = {
        "image_bytes": [encoded.getvalue()],
        "pixels": np.asarray(picture.reduce(4))[None],
        "boxes": np.array([[[8, 8, 56, 56]]], np.float32),
        "face_bytes": [[encoded.getvalue()]],
    }
    with tf.io.TFRecordWriter(os.fspath(path)) as writer:
        for signature, inputs in signatures.inputs(model.manifest).items():
            entry = prediction_log_pb2.PredictionLog()
            entry.predict_log.request.model_spec.signature_name = signature
            for name in inputs:
                entry.predict_log.request.inputs[name].CopyFrom(tf.make_tensor_proto(examples[name]))
            writer.write(entry.SerializeToString())
