"""What an upload's query string asks for."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

from emotion_tf.errors import EmotionError
from emotion_tf.inference import jobs
from emotion_tf.inference.question import Question
from emotion_tf.serving.limits import MAX_WORDS, BadRequest

_SWITCHES = {"true": True, "1": True, "": True, "false": False, "0": False}


@dataclasses.dataclass(frozen=True)
class Query:
    """Apart from `csv`, these are the flags of `predict`."""

    people: bool = False
    labels: tuple[str, ...] | None = None
    fps: float | None = None
    rating_scale: tuple[float, ...] | None = None
    draw: bool = False
    explain: bool = False
    csv: bool = False

    @classmethod
    def parse(cls, pairs: Iterable[tuple[str, str]]) -> "Query":
        found: dict[str, Any] = {}
        for name, text in pairs:
            if name not in _READERS or name in found:
                raise BadRequest(f"expected only {', '.join(_READERS)} in the query, each once; got {name!r:.100}")
            expected, read = _READERS[name]
            try:
                found[name] = read(text)
            except (KeyError, ValueError):
                raise BadRequest(f"expected {name} to be {expected}; got {text!r:.100}") from None
        query = cls(**found)
        if len(query.labels or ()) > MAX_WORDS:
            raise BadRequest(f"expected at most {MAX_WORDS} labels")
        try:
            jobs.check_fps(query.fps)
            Question.of(query.labels, query.rating_scale)
        except EmotionError as error:
            raise BadRequest(str(error)) from error
        return query


_READERS: dict[str, tuple[str, Callable[[str], object]]] = {
    **dict.fromkeys(("people", "draw", "explain", "csv"), ("true or false", lambda text: _SWITCHES[text.lower()])),
    "labels": ("words", lambda text: tuple(text.split(","))),
    "fps": ("a number", float),
    "rating_scale": ("two numbers, as in 1,9", lambda text: tuple(map(float, text.split(",")))),
}
