import itertools

import numpy as np
import pytest
import torch
from torch.nn import functional

from emotion_tf.backbones import weights
from emotion_tf.engines import lowering
from emotion_tf.engines.runtime import Session
from emotion_tf.framing import Framing
from emotion_tf.manifest import PERSON_VIEWS, Architecture, Head, Manifest, Trunk
from emotion_tf.models import mbn
from emotion_tf.tfrecords.emotic import EMOTIONS, RATINGS

WIDTHS = {"context": 5, "body": 7, "face": 3}
SUBSETS = [views for count in (1, 2, 3) for views in itertools.combinations(PERSON_VIEWS, count)]


def random_head(views, published):
    generator, trunks = np.random.default_rng(0), dict.fromkeys(views, Trunk("", Framing(1)))
    head = mbn.head(
        Manifest(
            trunks, Head(Architecture.MBN if published else Architecture.MBN_ADAPTED, WIDTHS), (EMOTIONS, *RATINGS)
        )
    )
    head.set_weights([generator.uniform(0.1 if "variance" in v.name else -0.5, 0.5, v.shape) for v in head.weights])
    inputs = {view: generator.normal(size=(2, WIDTHS[view])).astype("f4") for view in views}
    return head, inputs | ({"has_face": np.float32([[1], [0]])} if "face" in views else {})


@pytest.mark.parametrize("views", SUBSETS, ids="+".join)
def test_the_published_fusion_equals_pytorchs(views):
    head, inputs = random_head(views, published=True)
    w = {name: torch.tensor(value) for name, value in weights.tensors_of(head).items()}
    x = torch.tensor(np.hstack([inputs[view] * (inputs["has_face"] if view == "face" else 1) for view in views]))
    scale, shift, mean, variance = (w[f"fusion_norm/{index}"] for index in range(4))
    x = functional.batch_norm(x @ w["fusion/0"] + w["fusion/1"], mean, variance, scale, shift).relu()
    outputs = head(inputs)
    assert x.shape[1] == 256 and [outputs[f"output{index}"].shape[1] for index in range(4)] == [26, 1, 1, 1]
    np.testing.assert_allclose(outputs["output0"], x @ w["output0_layer/0"] + w["output0_layer/1"], atol=1e-4)


@pytest.mark.parametrize("published", [True, False])
def test_an_unseen_faces_features_count_for_nothing_in_keras_and_in_the_graph(published):
    head, inputs = random_head(PERSON_VIEWS, published)
    before, after = (head(inputs | {"face": face})["output0"].numpy() for face in (inputs["face"], -inputs["face"]))
    assert np.abs(before - after).max(axis=1).astype(bool).tolist() == [True, False]
    session = Session(lowering.lower(head, weightless=True), weights=weights.tensors_of(head))
    for row in (0, 1):
        np.testing.assert_allclose(session({k: x[row] for k, x in inputs.items()})["output0"], before[row], atol=1e-4)
