import numpy as np
import pytest
import torch
from torch.nn import functional

from emotion_tf.backbones import weights
from emotion_tf.engines import lowering
from emotion_tf.engines.runtime import Session
from emotion_tf.framing import Framing
from emotion_tf.labels import ATTRIBUTES, EMOTIONS, RATING_SCALE, Kind, Target
from emotion_tf.manifest import FREE_BRANCH, PICTURE, Architecture, Head, Manifest, Trunk
from emotion_tf.models import a4net, agreement, heads

TARGETS = (Target("emotion", Kind.CLASS, EMOTIONS), *ATTRIBUTES.values())
TRUNKS = {PICTURE: Trunk("", Framing(1))}
WIDTHS = {"early": 5, "late": 7, "pooled": 6}


def head_of(targets, *branches):
    return a4net.head(Manifest(TRUNKS, Head(Architecture.A4NET_ADAPTED, WIDTHS, branches), targets))


def random_head():
    generator = np.random.default_rng(0)
    head = head_of(TARGETS, *ATTRIBUTES)
    head.set_weights([generator.normal(0, 0.3, value.shape) for value in head.get_weights()])
    return head, {name: generator.normal(size=(3, width)).astype("f4") for name, width in WIDTHS.items()}


def test_the_head_is_equation_9():
    head, inputs = random_head()
    w = {name: torch.tensor(value) for name, value in weights.tensors_of(head).items()}

    def dense(x, name):
        return x @ w[f"{name}/0"] + w[f"{name}/1"]

    x = {
        name: (functional.layer_norm(torch.tensor(value), value.shape[1:], eps=1e-6) + w[f"{name}_centre/0"])
        * w[f"{name}_scale/0"]
        for name, value in inputs.items()
    }
    vectors = {name: dense(x["early"], f"{name}_vector") for name in ("brightness", "colorfulness")}
    for name in ("scene", "facial_expression"):
        hidden = functional.gelu(dense(torch.cat([x["pooled"], x["late"]], 1), f"{name}_hidden"), approximate="tanh")
        vectors[name] = dense(hidden, f"{name}_vector")
    fused = x["pooled"] + sum(w[f"{name}_fusion/0"] * vector for name, vector in vectors.items())

    outputs = head(inputs)
    np.testing.assert_allclose(outputs["output0"], dense(fused, "output0_layer"), atol=1e-4)
    np.testing.assert_allclose(outputs["output1"], dense(vectors["brightness"], "output1_layer"), atol=1e-4)
    np.testing.assert_allclose(outputs["output3"], dense(x["pooled"] + vectors["scene"], "output3_layer"), atol=1e-4)
    assert [outputs[f"output{index}"].shape[1] for index in range(5)] == [8, 1, 1, 255, 7]


def test_rescaling_an_output_is_exact():
    head, inputs = random_head()
    before = head(inputs)["output0"].numpy()
    heads.rescale_output(head, 0, 0.5, np.arange(8))
    np.testing.assert_allclose(head(inputs)["output0"], before * 0.5 + np.arange(8), atol=1e-5)


def test_a_hidden_layer_reads_late_features_and_adds_no_output():
    head = head_of(TARGETS[:1], FREE_BRANCH)
    assert (list(head.input), list(head.output)) == (["late", "pooled"], ["output0"])
    assert head.get_layer("free_hidden").kernel.shape[0] == WIDTHS["late"] + WIDTHS["pooled"]


def test_without_branches_the_head_is_linear_in_pooled_alone():
    head = head_of(TARGETS[:1])
    assert list(head.input) == ["pooled"]
    assert [tuple(variable.shape) for variable in head.trainable_variables] == [(6, 8), (8,)]


@pytest.mark.parametrize(
    ("favourite", "valence", "costs", "winner", "moved"),
    [
        ("awe", 8, {"awe": 0, "fear": 4, "Neutral": 4.2}, "awe", 8),
        ("awe", 5.2, {"awe": 0, "fear": 0, "Neutral": 0}, "awe", 5.7),
        ("fear", 6.5, {"awe": 0, "fear": 1, "Neutral": 0}, "fear", 5.3),
        ("Neutral", 2, {"awe": 6, "fear": 0, "Neutral": 9}, "anger", 2),
    ],
)
def test_once_switched_on_class_and_valence_settle_as_worked_by_hand(favourite, valence, costs, winner, moved):
    classes = (*EMOTIONS, "Neutral")
    targets = Target("emotion", Kind.CLASS, classes), Target("valence", Kind.NUMBER, bounds=RATING_SCALE)
    head = a4net.head(Manifest(TRUNKS, Head(Architecture.A4NET_ADAPTED, WIDTHS, agreement=True), targets))
    logits, inputs = 5.0 * (np.array(classes) == favourite), {"pooled": np.ones((1, 6), "f4")}
    heads.rescale_output(head, 0, 1, logits)
    heads.rescale_output(head, 1, 1, valence)
    np.testing.assert_allclose(np.hstack(list(head(inputs).values()))[0], [*logits, valence], atol=1e-6)

    agreement.switch_on(head)
    lowered = Session(lowering.lower(head))({"pooled": inputs["pooled"][0]})
    for outputs in (head(inputs), lowered):
        found = np.ravel(outputs["output0"])
        assert {name: (logits - found)[classes.index(name)] for name in costs} == pytest.approx(costs, abs=1e-5)
        assert (classes[found.argmax()], *np.ravel(outputs["output1"])) == (winner, pytest.approx(moved, abs=1e-4))
