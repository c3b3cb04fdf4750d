"""SigLIP 2's two towers (Tschannen et al., 2025, arXiv:2502.14786). Google's weights are Apache-2.0."""

import math
from collections.abc import Mapping

import keras
import numpy as np
from keras import layers, ops

from emotion_tf.backbones import layers as own_layers
from emotion_tf.backbones import taps, token_merging, weights
from emotion_tf.backbones.siglip2_variants import Shape

Tensors = Mapping[str, np.ndarray]

_POSITIONS = "embeddings.position_embedding.weight"


def vision_tower(shape: Shape, merged_blocks: int = 0) -> keras.Model:
    """From `pixels` in 0..255 to `early` and `late` features and the embedding, `pooled`.

    The last `merged_blocks` see half as many tokens. That is not the published network, but close to it.
    """
    pixels = keras.Input((shape.image_size, shape.image_size, 3), name="pixels")
    x = layers.Rescaling(1 / 127.5, -1, name="normalise")(pixels)
    x = own_layers.Patches(shape.width, shape.patch_size, shape.patch_size, name="patches")(x)
    x = ops.reshape(x, (-1, shape.side**2, shape.width))
    final_norm, scorer = _norm("final_norm"), layers.Dense(shape.heads, use_bias=False, name="pool_scores")
    whole = shape.depth - merged_blocks
    blocks = _encoder(own_layers.Shift(name="positions")(x), shape, range(whole))
    if merged_blocks:
        # The pooling's own attention, asked early, tells which tokens it will want.
        groups = token_merging.Groups(blocks[-1], ops.sum(ops.softmax(scorer(final_norm(blocks[-1])), axis=1), axis=2))
        blocks += map(groups.spread, _encoder(groups.means, shape, range(whole, shape.depth), groups.attention_bias))
    tokens = final_norm(blocks[-1])
    late = [_mean_token(blocks[index], f"late{index}") for index in shape.late_blocks]
    outputs = {
        "early": _mean_token(blocks[0], "early"),
        "late": ops.concatenate(late, axis=1),
        "pooled": _attention_pool(tokens, scorer, shape),
        taps.map_name("pooled"): tokens,
    }
    return keras.Model({"pixels": pixels}, outputs, name="siglip2_vision")


def pooling(tensors: Tensors, shape: Shape) -> keras.Model:
    """The vision tower's last part alone, from its final tokens to `pooled`, with its weights."""
    tokens = keras.Input((shape.side**2, shape.width))
    scorer = layers.Dense(shape.heads, use_bias=False, name="pool_scores")
    model = keras.Model(tokens, _attention_pool(tokens, scorer, shape), name="siglip2_pooling")
    weights.assign(model, _pool_weights(tensors, shape.heads))
    return model


def text_tower(shape: Shape) -> keras.Model:
    """From `tokens`, rows of the token table, to `pooled`. The table, of 786 MB or more, stays on disk."""
    tokens = keras.Input((shape.text_length, shape.width), name="tokens")
    x = _norm("final_norm")(_encoder(own_layers.Shift(name="positions")(tokens), shape, range(shape.depth))[-1])
    _, last = ops.split(x, [shape.text_length - 1], axis=1)
    pooled = layers.Dense(shape.width, name="projection")(ops.reshape(last, (-1, shape.width)))
    return keras.Model({"tokens": tokens}, {"pooled": pooled}, name="siglip2_text")


def _norm(name: str, affine: bool = True) -> layers.Layer:
    return layers.LayerNormalization(epsilon=1e-6, center=affine, scale=affine, name=name)


def _mean_token(tokens: keras.KerasTensor, name: str) -> keras.KerasTensor:
    # A few tokens are far larger than the rest, and would swamp a plain mean.
    return ops.mean(_norm(f"{name}_norm", affine=False)(tokens), axis=1)


def _encoder(x: keras.KerasTensor, shape: Shape, indices: range, *bias: keras.KerasTensor) -> list[keras.KerasTensor]:
    blocks = []
    for index in indices:
        x = x + _self_attention(x, shape, f"block{index}", *bias)
        x = x + _mlp(x, shape, f"block{index}")
        blocks.append(x)
    return blocks


def _self_attention(x: keras.KerasTensor, shape: Shape, name: str, *bias: keras.KerasTensor) -> keras.KerasTensor:
    x = layers.Dense(3 * shape.width, name=f"{name}_qkv")(_norm(f"{name}_attention_norm")(x))
    x = own_layers.Attention(shape.heads)(*ops.split(x, 3, axis=2), *bias)
    return layers.Dense(shape.width, name=f"{name}_attention_out")(x)


def _mlp(x: keras.KerasTensor, shape: Shape, name: str) -> keras.KerasTensor:
    x = layers.Dense(shape.mlp_width, name=f"{name}_mlp_in")(_norm(f"{name}_mlp_norm")(x))
    return layers.Dense(shape.width, name=f"{name}_mlp_out")(ops.gelu(x, approximate=True))


def _attention_pool(tokens: keras.KerasTensor, scorer: layers.Dense, shape: Shape) -> keras.KerasTensor:
    # The query is a constant, so it folds into the keys, and values are projected after
    # pooling. That equals the published head at a hundredth of the work.
    attention = ops.softmax(scorer(tokens), axis=1)
    x = ops.matmul(ops.transpose(attention, (0, 2, 1)), tokens)
    head_shape = (shape.heads, shape.width // shape.heads)
    x = layers.EinsumDense("bhw,hwd->bhd", head_shape, bias_axes="hd", name="pool_values")(x)
    x = layers.Dense(shape.width, name="pool_out")(ops.reshape(x, (-1, shape.width)))
    return x + _mlp(x, shape, "pool")


def load_vision_weights(tower: keras.Model, tensors: Tensors, positions: np.ndarray | None = None) -> None:
    """Fills the tower from a transformers checkpoint's `vision_model` tensors. `positions` replace its table."""
    tensors = tensors if positions is None else {**tensors, _POSITIONS: positions}
    weights.assign(
        tower,
        {
            **_encoder_weights(tensors),
            **_pool_weights(tensors, heads=tower.get_layer("pool_scores").units),
            "patches": weights.torch_layer(tensors, "embeddings.patch_embedding"),
            "final_norm": weights.torch_layer(tensors, "post_layernorm"),
        },
    )


def resized_positions(tensors: Tensors, side: int) -> np.ndarray:
    """A vision checkpoint's table of positions, for `side` tokens a side.

    Each takes the nearest row. Interpolating does worse: it blurs the few places where the tower keeps its huge tokens.
    """
    old_side = math.isqrt(len(tensors[_POSITIONS]))
    nearest = ((np.arange(side) + 0.5) * old_side / side).astype(int)
    return tensors[_POSITIONS][np.add.outer(nearest * old_side, nearest).ravel()]


def _pool_weights(tensors: Tensors, heads: int) -> dict[str, list[np.ndarray]]:
    width = tensors["head.probe"].size
    to_query, to_key, to_value = np.split(tensors["head.attention.in_proj_weight"], 3)
    query_bias, _, value_bias = np.split(tensors["head.attention.in_proj_bias"], 3)
    query = (to_query.astype(np.float64) @ tensors["head.probe"].ravel() + query_bias).reshape(heads, -1)
    scores = np.einsum("hd,hdw->wh", query, to_key.reshape(heads, -1, width)) * query.shape[1] ** -0.5
    return {
        **_mlp_weights(tensors, "pool", "head", "layernorm"),
        "pool_scores": [scores],
        "pool_values": [to_value.reshape(heads, -1, width).swapaxes(1, 2), value_bias.reshape(heads, -1)],
        "pool_out": weights.torch_layer(tensors, "head.attention.out_proj"),
    }


def load_text_weights(tower: keras.Model, tensors: Tensors) -> None:
    """Fills the tower from a transformers checkpoint's `text_model` tensors."""
    weights.assign(
        tower,
        {
            **_encoder_weights(tensors),
            "final_norm": weights.torch_layer(tensors, "final_layer_norm"),
            "projection": weights.torch_layer(tensors, "head"),
        },
    )


def _encoder_weights(tensors: Tensors) -> dict[str, list[np.ndarray]]:
    found = {"positions": [tensors[_POSITIONS]]}
    for index in range(sum(name.endswith("layer_norm1.bias") for name in tensors)):
        ours, theirs = f"block{index}", f"encoder.layers.{index}"
        projections = [weights.torch_layer(tensors, f"{theirs}.self_attn.{part}_proj") for part in "qkv"]
        found[f"{ours}_qkv"] = [np.concatenate(parts, axis=-1) for parts in zip(*projections, strict=True)]
        found[f"{ours}_attention_norm"] = weights.torch_layer(tensors, f"{theirs}.layer_norm1")
        found[f"{ours}_attention_out"] = weights.torch_layer(tensors, f"{theirs}.self_attn.out_proj")
        found |= _mlp_weights(tensors, ours, theirs, "layer_norm2")
    return found


def _mlp_weights(tensors: Tensors, ours: str, theirs: str, norm: str) -> dict[str, list[np.ndarray]]:
    return {
        f"{ours}_mlp_norm": weights.torch_layer(tensors, f"{theirs}.{norm}"),
        f"{ours}_mlp_in": weights.torch_layer(tensors, f"{theirs}.mlp.fc1"),
        f"{ours}_mlp_out": weights.torch_layer(tensors, f"{theirs}.mlp.fc2"),
    }
