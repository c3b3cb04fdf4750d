"""Reads scores for a report, checks their shape, and keeps what the view shows."""

import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from emotion_tf.errors import EmotionError
from emotion_tf.inference import jobs
from emotion_tf.labels import DIMENSIONS
from emotion_tf.results import Prediction

Record: TypeAlias = dict[str, Any]
Scores: TypeAlias = str | os.PathLike[str] | Prediction
_Check: TypeAlias = Callable[[Any], Any]

# Most of a record's bytes are the scores of unlikely classes, which the view never shows.
_KEPT_SCORES, _LEAST_SCORE = 9, 0.005
# Far more than 200 people take. It stops a file without line ends, such as a video, from being read whole.
_MAX_LINE = 1 << 24


class Scored(NamedTuple):
    """`folder` holds the file that the record came from."""

    record: Record
    folder: Path


def read(sources: Iterable[Scores]) -> Iterator[Scored]:
    for number, source in enumerate(sources, 1):
        if isinstance(source, Prediction):
            yield Scored(_checked({"path": f"picture {number}"} | source.to_dict(), f"prediction {number}"), Path())
        elif isinstance(source, str | os.PathLike):
            yield from _read_file(Path(source))
        else:
            raise EmotionError(f"expected a file of scores or a Prediction; got {type(source).__name__}")


def _read_file(path: Path) -> Iterator[Scored]:
    advice = "expected the file that `emotion-tf predict --output=scores.jsonl` writes"
    if path.is_dir() or path.suffix.lower() == ".csv":
        raise EmotionError(f"{path} is {'a folder' if path.is_dir() else 'CSV'}: {advice}")
    try:
        with path.open("rb") as content, jobs.text_of(content) as file:
            for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE), ""), 1):
                if not line.strip():
                    continue
                try:
                    fields = json.loads(line)
                except (ValueError, RecursionError) as error:
                    if line.startswith("{") and not line.endswith("\n"):
                        raise EmotionError(
                            f"{path} is cut short in line {number}: `predict --resume` finishes it"
                        ) from error
                    raise EmotionError(
                        f"{path}, line {number}, is not a JSON record: {advice}; got {line.strip()!r:.80}"
                    ) from error
                yield Scored(_checked(fields, f"{path}, line {number}"), path.parent)
    except OSError as error:
        raise EmotionError(f"{path} cannot be read: {error.strerror}") from error


def _checked(fields: Any, where: str) -> Record:
    try:
        record = _RECORD(fields)
    except ValueError as error:
        raise EmotionError(f"{where}: {error}") from error
    if not (record.get("path") and record.keys() & {*_ANSWER, "people", "error"}):
        raise EmotionError(f"{where}: expected a record with a path, and with scores or an error; got {fields!r:.80}")
    return record


def _expect(value: Any, holds: bool, expected: str) -> Any:
    if not holds:
        raise ValueError(f"expected {expected}; got {value!r:.80}")
    return value


def _text(value: Any) -> str:
    return _expect(value, isinstance(value, str), "text")


def _number(value: Any) -> float:
    return _expect(value, type(value) in (int, float) and abs(value) < 1e300, "a number")


def _box(value: Any) -> list[float]:
    return _expect(box := _list_of(_number)(value), len(box) == 4, "[x1, y1, x2, y2]")


def _scores(value: Any, chosen: Collection[str] = ()) -> dict[str, float]:
    best = enumerate(sorted(_names_to(_number)(value).items(), key=lambda pair: -pair[1]))
    return {
        name: round(score, 3)
        for rank, (name, score) in best
        if not rank or name in chosen or (rank < _KEPT_SCORES and score >= _LEAST_SCORE)
    }


def _answer(checks: dict[str, _Check]) -> _Check:
    """A picture's or a person's. A null expression stays, since it tells of a face that was looked for."""

    def check(value: Any) -> Record:
        found = _fields(_ANSWER | checks)(value)
        if "scores" in found:
            found["scores"] = _scores(found["scores"], found.get("emotions", ()))
        return {"expression": None} | found if "expression" in value else found

    return check


def _list_of(check: _Check) -> _Check:
    return lambda value: list(map(check, _expect(value, isinstance(value, list), "a list")))


def _names_to(check: _Check) -> _Check:
    return lambda value: _fields(dict.fromkeys(value, check) if isinstance(value, dict) else {})(value)


def _fields(checks: dict[str, _Check]) -> _Check:
    """Other fields are dropped, and so are nulls."""

    def check(value: Any) -> Record:
        found = {}
        for name, each in _expect(value, isinstance(value, dict), "a JSON object").items():
            try:
                if name in checks and each is not None:
                    found[name] = checks[name](each)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
        return found

    return check


_ANSWER: dict[str, _Check] = {
    "emotion": _text,
    "emotions": _list_of(_text),
    "scores": _names_to(_number),
    "neutral": lambda value: _expect(value, isinstance(value, bool), "true or false"),
    **dict.fromkeys(DIMENSIONS, _number),
    "numbers": _names_to(_number),
    "intervals": _names_to(_fields({"low": _number, "high": _number})),
    "choices": _names_to(_fields({"label": _text, "scores": _scores})),
    "tags": _names_to(_names_to(_number)),
    "attributes": _names_to(lambda value: value if isinstance(value, str) else round(_number(value), 2)),
}
_PERSON = _answer({"box": _box, "face_box": _box, "track": _number, "expression": _text, "expression_scores": _scores})
_RECORD = _answer(
    dict.fromkeys(("path", "note", "error"), _text)
    | dict.fromkeys(("width", "height", "timestamp"), _number)
    | {"rating_scale": _list_of(_number), "people": _list_of(_PERSON)}
)
