"""Trains a network of expressions, from face crops."""

from emotion_tf.training.tasks.a4net_whole import A4NetWhole


class Face(A4NetWhole):
    trains = "a network of expressions, from face crops"
