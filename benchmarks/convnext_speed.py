"""ConvNeXt-V2-Base's forward pass and training step, beside timm's in channels-last.

Each side runs in a process of its own. PEER_PYTHON names an interpreter that has timm, if this one lacks it.
"""

import sys
from collections.abc import Callable

from benchmarks import measure

BATCH_SIZE, CLASSES = 4, 8


def ours() -> dict[str, Callable[[], object]]:
    from emotion_tf.system import framework

    framework.load_for_backbones()
    import keras
    import tensorflow as tf

    from emotion_tf.backbones import registry
    from emotion_tf.backbones.spec import Request

    trunk = registry.find("convnextv2_base").build(Request(224, pretrained=False))
    model = keras.Model(trunk.input, keras.layers.Dense(CLASSES)(trunk.output["pooled"]))
    optimizer, labels = keras.optimizers.AdamW(3e-6), tf.range(BATCH_SIZE) % CLASSES
    optimizer.build(model.trainable_variables)
    batch = {"pixels": tf.random.uniform((BATCH_SIZE, 224, 224, 3), 0, 255)}

    @tf.function(autograph=False)
    def step(inputs: dict[str, tf.Tensor]) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model(inputs, training=True)))
        optimizer.apply(tape.gradient(loss, model.trainable_variables))
        return loss

    forward = tf.function(lambda inputs: model(inputs), autograph=False)
    return {"Forward": lambda: forward(batch).numpy(), "Training step": lambda: step(batch).numpy()}


def timm() -> dict[str, Callable[[], object]]:
    import timm
    import torch

    model = timm.create_model("convnextv2_base", num_classes=CLASSES).to(memory_format=torch.channels_last)
    optimizer, labels = torch.optim.AdamW(model.parameters(), 3e-6), torch.arange(BATCH_SIZE) % CLASSES
    batch = torch.randn(BATCH_SIZE, 3, 224, 224).to(memory_format=torch.channels_last)

    def step() -> None:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(batch), labels).backward()
        optimizer.step()

    return {"Forward": torch.inference_mode()(lambda: model(batch)), "Training step": step}


if __name__ == "__main__":
    measure.across_processes(__spec__.name, {"emotion-tf": ours, "timm": timm}, sys.argv[1:], BATCH_SIZE)
