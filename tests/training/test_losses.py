import numpy as np
import pytest
import tensorflow as tf
import torch
from torch.nn import functional

from emotion_tf.labels import Kind, Target
from emotion_tf.training import losses

NAN = np.nan
LOGITS = np.float32([[1, -2, 0.5], [0.3, 0.1, 4], [2, 2, -1]])


@pytest.mark.parametrize(
    ("kind", "labels", "reference"),
    [
        (
            Kind.CLASS,
            [[2], [NAN], [0]],
            lambda x: functional.cross_entropy(x[[0, 2]], torch.tensor([2, 0]), reduction="sum"),
        ),
        (
            Kind.MULTILABEL,
            [[1, 0, NAN], [NAN] * 3, [0, NAN, NAN]],
            lambda x: functional.binary_cross_entropy_with_logits(
                x[[0, 0, 2], [0, 1, 0]], torch.tensor([1.0, 0, 0]), reduction="sum"
            ),
        ),
        (
            Kind.NUMBER,
            [[3], [NAN], [1]],
            lambda x: functional.mse_loss(x[[0, 2], 0], torch.tensor([3.0, 1]), reduction="sum"),
        ),
    ],
)
def test_masked_losses_and_gradients_equal_pytorch_on_the_labelled_part(kind, labels, reference):
    logits = LOGITS[:, :1] if kind is Kind.NUMBER else LOGITS
    theirs, ours = torch.tensor(logits, requires_grad=True), tf.Variable(logits)
    (expected := reference(theirs)).backward()
    with tf.GradientTape() as tape:
        each, labelled = losses.label_losses(Target("t", kind), tf.constant(labels, tf.float32), ours)
    assert float(tf.reduce_sum(each)) == pytest.approx(expected.item(), rel=1e-5)
    assert labelled.numpy().tolist() == [1, 0, 1]
    np.testing.assert_allclose(tape.gradient(each, ours), theirs.grad, atol=1e-6)


def test_a_learned_weight_settles_at_the_inverse_of_its_loss():
    objective = losses.Objective([Target("t", Kind.NUMBER)], {})
    (log_variance,) = objective.variables
    labels, outputs = {"output0": tf.constant([[2.0], [NAN]]), losses.WEIGHT: tf.ones(2)}, {"output0": tf.zeros((2, 1))}
    for _ in range(30):
        with tf.GradientTape() as tape:
            total, _ = objective(labels, outputs)
        log_variance.assign_sub(0.3 * tape.gradient(total, log_variance.value))
    assert float(objective.weights()["t"]) == pytest.approx(1 / 4, rel=1e-3)


@pytest.mark.parametrize(("weighting", "common"), [("frequency", [0.5, 0.1]), ("batch_count", [2, 0])])
def test_the_weighted_euclidean_loss_by_hand(weighting, common):
    criteria = losses.Criteria(weighting, {"t": np.array([0.5, 0.1])})
    labels, outputs = tf.constant([[1, 0], [1, NAN]]), tf.constant([[0.5, -1.0], [3.0, 9.0]])
    each, _ = losses.label_losses(Target("t", Kind.MULTILABEL), labels, outputs, criteria)
    first, second = 1 / np.log(1.2 + np.array(common))
    np.testing.assert_allclose(each, [0.25 * first + second, 4 * first], rtol=1e-5)


def test_an_error_within_the_margin_costs_nothing_on_either_side():
    labels, outputs = tf.constant([[5.0]] * 4 + [[NAN]]), tf.constant([[5.9], [4.1], [7.0], [3.5], [0.0]])
    each, _ = losses.label_losses(Target("t", Kind.NUMBER), labels, outputs, losses.Criteria(margin=1))
    assert each.numpy().tolist() == [0, 0, 4, 2.25, 0]


def test_votes_equal_pytorchs_soft_labels_and_say_nothing_of_classes_that_were_not_offered():
    target = Target("t", Kind.CLASS, ("a", "b", "c"), groups=(("ab", ("a", "b")),))
    shares = [[0.2, 0.5, 0.3, NAN], [0.7, NAN, 0.3, NAN], [NAN, NAN, 0.4, 0.6], [NAN] * 4]
    theirs, ours = torch.tensor(logits := np.vstack([LOGITS, LOGITS[:1]]), requires_grad=True), tf.Variable(logits)
    chances = theirs[2].softmax(0)
    expected = [
        functional.cross_entropy(theirs[0], torch.tensor([0.2, 0.5, 0.3])),
        functional.cross_entropy(theirs[1, [0, 2]], torch.tensor([0.7, 0.3])),
        -0.4 * chances[2].log() - 0.6 * chances[:2].sum().log(),
    ]
    sum(expected).backward()
    with tf.GradientTape() as tape:
        each, labelled = losses.label_losses(target, tf.constant(shares), ours)
    np.testing.assert_allclose(each, [*(x.item() for x in expected), 0], rtol=1e-5)
    np.testing.assert_allclose(tape.gradient(each, ours), theirs.grad, atol=1e-6)
    assert labelled.numpy().tolist() == [1, 1, 1, 0]


def test_a_rows_weight_multiplies_its_loss():
    labels = {"output0": tf.constant([[2.0], [3.0]]), losses.WEIGHT: tf.constant([0.5, 2])}
    total, _ = losses.Objective([Target("t", Kind.NUMBER)], {"t": 1.0})(labels, {"output0": tf.zeros((2, 1))})
    assert float(total) == 0.5 * 4 + 2 * 9
