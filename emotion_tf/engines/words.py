"""Words as directions in a backbone's picture space."""

from collections.abc import Sequence

import numpy as np

from emotion_tf.backbones.spec import TextTower
from emotion_tf.cache.vector_store import VectorStore
from emotion_tf.engines.int8 import Int8Engine
from emotion_tf.system import progress
from emotion_tf.vectors import Vectors

# Several wordings, averaged, so that both feelings ("awe") and things ("beach") are understood.
CLASS_PROMPTS = ("a photo that evokes {}.", "this picture evokes {}.", "a {} photo.", "a photo of {}.")

_END_TOKEN = 1
_TOKEN_TABLE = "embeddings.token_embedding.weight"


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def embed_names(tower: TextTower, names: Sequence[str], prompts: Sequence[str] = CLASS_PROMPTS) -> np.ndarray:
    """A unit vector for each name: the mean over `prompts` with the name filled in."""
    spoken = [name.replace("_", " ").replace("/", " ") for name in names]
    embeddings = embed(tower, [prompt.format(name) for name in spoken for prompt in prompts])
    return unit(embeddings.reshape(len(names), len(prompts), -1).mean(axis=1))


def embed(tower: TextTower, texts: Sequence[str]) -> np.ndarray:
    """A unit vector for each text. The tower is loaded only for texts that the cache lacks."""
    store = VectorStore("words", Int8Engine.identity_of(tower.network))
    encoded = [text.encode(errors="replace") for text in texts]
    found = {text: store.get(text) for text in encoded}
    if new := [text for text, vectors in found.items() if vectors is None]:
        token_ids = dict(zip(new, tokenize(tower, [text.decode() for text in new]), strict=True))
        table = tower.tensors.load()[_TOKEN_TABLE]

        def prepare(text: bytes) -> tuple[bytes, Vectors]:
            return text, {"tokens": table[token_ids[text]]}

        engine = Int8Engine(tower.network)
        with progress.bar("Embedding words", len(new), unit=" texts") as bar:
            for text, vectors in engine.map(prepare, new):
                assert vectors is not None
                store.put(text, vectors)
                found[text] = vectors
                bar.update()
    return unit(np.stack([vectors["pooled"] for text in encoded if (vectors := found[text])]))


def tokenize(tower: TextTower, texts: Sequence[str]) -> np.ndarray:
    """Token ids as SigLIP 2 was trained on them: lower case, an end token, zeros to the full length."""
    import sentencepiece

    tokenizer = sentencepiece.SentencePieceProcessor(model_proto=tower.tokenizer.fetch().read_bytes())
    token_ids = np.zeros((len(texts), tower.length), np.int64)
    for row, text in zip(token_ids, texts, strict=True):
        tokens = [*tokenizer.encode(text.lower())[: tower.length - 1], _END_TOKEN]
        row[: len(tokens)] = tokens
    return token_ids
