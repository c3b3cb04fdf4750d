"""Words as directions in a backbone's picture space."""

from collections.abc import Sequence

import numpy as np
import safetensors.numpy

from emotion_tf.backbones import registry
from emotion_tf.backbones.spec import TextTower
from emotion_tf.cache.vector_store import VectorStore
from emotion_tf.engines.int8 import Int8Engine
from emotion_tf.models import stored
from emotion_tf.system import progress
from emotion_tf.vectors import Vectors

# Several wordings, averaged, so that both feelings ("awe") and things ("beach") are understood.
CLASS_PROMPTS = ("a photo that evokes {}.", "this picture evokes {}.", "a {} photo.", "a photo of {}.")
# Free words are more often moods, and adjectives.
WORD_PROMPTS = (
    *("a photo that evokes {}.", "a {} photo.", "a photo of {}.", "a picture that makes you feel {}."),
    *("a scene with a {} mood.", "an image conveying a feeling of {}.", "a very {} scene."),
)
# Three vectors in the base SigLIP 2's space, written by recipes/picture_words.py.
STATISTICS = stored.SHIPPED / "words" / "statistics.safetensors"

# Both were chosen on FI's train split and Emotion6. Without any of its pull, a word for a thing is found less often.
_PULL_TAKEN_OUT = 0.5
_VALENCE_LOGITS = 4.0
_END_TOKEN = 1
_TOKEN_TABLE = "embeddings.token_embedding.weight"


class Scorer:
    """Logits for words against each other, linear in a picture's unit embedding.

    Cosines alone tell things apart well, and moods badly. So a word loses part of its pull on `centre`, the mean unit
    embedding of ordinary pictures, and gains as far as it and the picture are both pleasant, or both unpleasant.
    """

    def __init__(
        self,
        tower: TextTower,
        names: Sequence[str],
        prompts: Sequence[str] = WORD_PROMPTS,
        centre: np.ndarray | None = None,
    ) -> None:
        known, embedded = safetensors.numpy.load_file(STATISTICS), embed_names(tower, names, prompts)
        if tower.tensors != registry.SIGLIP2.text:  # They mean nothing in another tower's space.
            known = {name: np.zeros_like(embedded[0]) for name in known}
        centre = known["centre"] if centre is None else centre
        valences = embedded @ known["word_valence"]
        by_cosine = tower.logit_scale * embedded
        by_valence = _VALENCE_LOGITS * np.outer(valences - valences.mean(), known["picture_valence"])
        self.directions = by_cosine + by_valence
        self._offsets = -(_PULL_TAKEN_OUT * by_cosine + by_valence) @ centre

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        """From one `pooled` vector, or a row for each picture."""
        return unit(embeddings) @ self.directions.T + self._offsets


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
