import numpy as np
import torch
from PIL import Image

from benchmarks import detr_peer
from emotion_tf.detection import bodies
from emotion_tf.engines.int8 import Int8Engine
from emotion_tf.media import boxes
from tests import pictures


def test_the_port_equals_transformers_and_int8_finds_the_same_person():
    inputs = bodies.inputs(Image.open(pictures.PORTRAIT).convert("RGB"))
    normalised = (inputs["pixels"] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.inference_mode():
        theirs = detr_peer.load()(torch.tensor(normalised).float().permute(2, 0, 1)[None])
    expected = {"logits": theirs.logits[0].numpy(), "boxes": theirs.pred_boxes[0].numpy()}
    ours = bodies.network().build()({name: value[None].astype("f4") for name, value in inputs.items()})
    np.testing.assert_allclose(ours["logits"][0], expected["logits"], atol=5e-3)
    np.testing.assert_allclose(ours["boxes"][0], expected["boxes"], atol=1e-3)

    ((_, fast),) = Int8Engine(bodies.network()).map(lambda x: (None, x), [inputs])
    (box,), _ = bodies.read(fast)
    assert boxes.iou(box, bodies.read(expected)[0][0]) > 0.95


def test_second_sightings_and_doubtful_boxes_are_dropped():
    rows = [  # Centre, size and certainty.
        ([0.3, 0.5, 0.2, 0.6], 0.99),
        ([0.31, 0.5, 0.2, 0.6], 0.95),
        ([0.3, 0.4, 0.2, 0.36], 0.93),
        ([0.3, 0.7, 0.1, 0.2], 0.97),
        ([0.8, 0.5, 0.3, 0.9], 0.98),
        ([0.6, 0.5, 0.1, 0.5], 0.6),
    ]
    logits = np.log([[1 - score, score] for _, score in rows])
    found, scores = bodies.read({"logits": logits, "boxes": np.array([box for box, _ in rows])})
    assert scores.round(2).tolist() == [0.98, 0.99, 0.97]
    np.testing.assert_allclose(found[0], [0.65, 0.05, 0.95, 0.95])
