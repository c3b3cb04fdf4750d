"""Tells what a table's unnamed columns hold. Doubt is one error, with every doubtful column and its flags."""

import collections
import dataclasses
import re
from collections.abc import Sequence

import numpy as np

from emotion_tf import labels
from emotion_tf.errors import EmotionError
from emotion_tf.tfrecords import columns, votes
from emotion_tf.tfrecords.sheet import Column

_FEW_VALUES, _FEW_STRAYS = 20, 3
_WHOLE = re.compile(r"[+\u2212-]?\d+([.,]0)?")
_TOTALS = ("total", "sum", "n", "count", "votes", "total_votes", "raters", "n_raters", "num_raters")
_ANSWER_NAMES = ("label", "labels", "class", "target", "emotion", "mood", "answer", "y")
_BOOKKEEPING = re.compile(
    r"(.*_)?(checked|verified|reviewed|approved|validated|done|flag|flagged|exclude|excluded|include|included|keep"
    r"|skip|skipped|duplicate|status|source|licen[cs]e|author|photographer|batch|fold)"
)
_MEASURES_THE_WORK = re.compile(r"(.*_)?(time|timestamp|duration|seconds|secs|ms|rt|latency|confidence_score)(_.*)?")
_PLACE_IN_A_SERIES = re.compile(r"_?\d+$|_[a-e]$|(^|(?<=_))(first|second|third|primary|secondary|1st|2nd|3rd)(?=_|$)")


@dataclasses.dataclass(frozen=True)
class Reading:
    """Some columns, and the flag that names such: class, multilabel, number, vote or ranked."""

    flag: str
    columns: Sequence[Column]


@dataclasses.dataclass(frozen=True)
class _Doubt:
    columns: Sequence[Column]
    cause: str
    flags: Sequence[str]

    def __str__(self) -> str:
        names = [column.name for column in self.columns]
        subject = f"column{'s' * (len(names) > 1)} {', '.join(map(repr, names))}"
        return f"{subject} {self.cause}: " + " or ".join(_flag(flag, self.columns) for flag in (*self.flags, "ignore"))


def readings(given: Sequence[Column], subjects: Sequence[object] | None) -> list[Reading]:
    """`subjects` say whom each row is about, where no column is known to name the raters."""
    found: list[Reading | _Doubt] = []
    left = list(given)
    for tell in (_votes, _ticks, _series):
        if together := tell([column for column in left if not column.kind]):
            found.append(together)
            left = [column for column in left if column not in together.columns]
            if tell is _votes:
                left = [column for column in left if column.name not in _TOTALS]
    found += [_alone(column, subjects, only=len(given) == 1) for column in left]
    sure = [each for each in found if isinstance(each, Reading)]
    if not (doubts := [each for each in found if isinstance(each, _Doubt)]):
        return sure
    lines = ["some columns can be read in more than one way. Say which each is:", *map(str, doubts)]
    if len(counts := [doubt.columns[0] for doubt in doubts if doubt.cause == _CODES_OR_AMOUNTS]) > 1:
        others = [column for each in sure for column in each.columns if each.flag == "multilabel"]
        named = [c for c in given if c in counts or (c in others and columns.holds_numbers(c))]
        lines.append(f"If they count the votes for each class: {_flag('vote', named)}")
    if sure:
        kept = " ".join(_flag(each.flag, each.columns) for each in sure)
        lines.append(f"Once any label column is named, only those named are read. To keep the others, add {kept}")
    raise EmotionError("\n  ".join(lines))


def _flag(flag: str, named: Sequence[Column]) -> str:
    return f"--{flag}_column{'s' * (flag != 'rater')}={','.join(column.name for column in named)}"


def _votes(given: Sequence[Column]) -> Reading | _Doubt | None:
    amounts = [c for c in given if c.name not in (*labels.DIMENSIONS, *_TOTALS) and columns.holds_numbers(c)]
    values = {c: np.array([columns.number(cell) if cell else 0 for cell in c.filled]) for c in amounts}
    shares = [column for column in amounts if 0 <= values[column].min() <= values[column].max() <= 1]
    for some in (amounts, shares):
        if not all(map(columns.holds_ticks, some)) and votes.add_up(np.stack([values[c] for c in some], axis=1)):
            return Reading("vote", some)
    if len(shares) > 2 and not all(map(columns.holds_ticks, shares)) and np.max(sum(map(values.get, shares))) < 1.05:  # type: ignore[arg-type]
        return _Doubt(shares, "may be shares of a vote, but do not add up", ("vote", "number"))
    return None


def _ticks(given: Sequence[Column]) -> Reading | _Doubt | None:
    ticks = [column for column in given if columns.holds_ticks(column) and column.name not in labels.DIMENSIONS]
    if len(ticks) == 1 and not (columns.lacks_a_no(ticks[0]) and "" in ticks[0].cells):
        return None  # One alone is a class with two values.
    words = [set(map(labels.fold, column.answers)) for column in ticks]
    styles = {index for own in words for index, style in enumerate(columns.TICK_STYLES) if own <= style.keys()}
    asks = {column.name.startswith(("is_", "has_")) for column in ticks}
    no_class = any(column.name in _ANSWER_NAMES or _BOOKKEEPING.fullmatch(column.name) for column in ticks)
    if len(styles) > 1 or len(asks) > 1 or no_class or (len(ticks) == 1 < len(given)):
        return _Doubt(ticks, "say yes or no, maybe not to classes of one question", ("multilabel", "class"))
    return Reading("multilabel", ticks) if ticks else None


def _series(given: Sequence[Column]) -> _Doubt | None:
    """Columns such as `rater_1` and `rater_2`, or `first` and `second`, which share their classes."""
    series = collections.defaultdict(list)
    for column in given:
        if (stem := _PLACE_IN_A_SERIES.sub("", column.name)) != column.name and not columns.holds_numbers(column):
            series[stem].append(column)
    for stem, numbered in series.items():
        own = [*(column for column in given if column.name == stem), *numbered]
        if len(own) > 1 and set.intersection(*(set(map(labels.fold, column.answers)) for column in own[:2])):
            return _Doubt(own, "may each be a rater, a rank or a question", ("vote", "ranked", "class"))
    return None


_CODES_OR_AMOUNTS = "holds whole numbers, which may be class codes or amounts"


def _alone(column: Column, subjects: Sequence[object] | None, only: bool) -> Reading | _Doubt:
    if column.kind or column.name in (*labels.DIMENSIONS, *labels.EARLY_ATTRIBUTES):
        return Reading(column.kind or "number", [column])
    found = _numeric(column) if any(map(columns.NUMBER.fullmatch, set(column.answers))) else _worded(column)
    flag = found.flag if isinstance(found, Reading) else None
    if flag and not only and (_MEASURES_THE_WORK if flag == "number" else _BOOKKEEPING).fullmatch(column.name):
        return _Doubt([column], "may be about the labelling, and not the picture", [flag])
    if flag == "class" and subjects and len(set(subjects)) * 1.2 < len(subjects):
        answers = [(subject, cell) for subject, cell in zip(subjects, column.filled, strict=True) if cell]
        if len(set(answers)) == len(answers) > len({subject for subject, _ in answers}) + _FEW_STRAYS:
            cause = "never repeats among a picture's rows, so it may name raters, or list a picture's classes"
            return _Doubt([column], cause, ("rater", "multilabel", "class"))
    return found


def _numeric(column: Column) -> Reading | _Doubt:
    cells = column.answers
    numeric = [bool(columns.NUMBER.fullmatch(cell)) for cell in cells]
    if not all(numeric):
        if all(name.isdigit() for cell in set(cells) for name in columns.listed(cell)):
            return _Doubt([column], "seems to list class codes", ("multilabel", "class"))
        odd = cells[numeric.index(sum(numeric) <= len(cells) / 2)]
        return _Doubt([column], f"mixes numbers and words ({_first(column, odd)})", ["class"])
    if all(map(_WHOLE.fullmatch, cells)):
        return _Doubt([column], _CODES_OR_AMOUNTS, ("class", "number"))
    pairs = [cell for cell in cells if not cell.isdigit()]
    if len(pairs) < len(cells) and all(re.fullmatch(r"(0|[1-9]\d*),[1-9]\d*", cell) for cell in pairs):
        decimals = len(pairs) > 2 / 3 * len(cells) or all(cell.endswith((",5", ",25", ",75")) for cell in pairs)
        if not (column.decimal_comma and decimals):
            cause = f"has commas, which may mark decimals or list class codes ({_first(column, pairs[0])})"
            return _Doubt([column], cause, ("number", "multilabel"))
    return Reading("number", [column])


def _worded(column: Column) -> Reading | _Doubt:
    cells = column.answers
    lists = {cell: frozenset(map(labels.fold, columns.listed(cell))) for cell in dict.fromkeys(cells)}
    names = collections.Counter(name for row in set(lists.values()) for name in row)
    if len(names) > max(_FEW_VALUES, len(cells) / 2) or len(names) >= len(cells) > 8:
        return _Doubt([column], f"has {len(names)} different values in {len(cells)} rows, like free text", ["class"])
    several = [cell for cell in cells if len(lists[cell]) > 1]
    if several and several[0].startswith("["):
        return Reading("multilabel", [column])
    joined = (
        cell
        for cell in lists
        if (parts := re.split(r" ?[/+&] ?| and | or ", labels.fold(cell)))[1:] and set(parts) <= names.keys()
    )
    if not several and (odd := next(joined, None)):
        return _Doubt(
            [column], f"has a cell that joins two of its classes ({_first(column, odd)}). Mend it, or say", ["class"]
        )
    if not several:
        return Reading("class", [column])
    if 5 * len(several) < len(cells) and len(several) <= max(_FEW_STRAYS, len(cells) / 100):
        cause = f"lists several classes in few cells ({_first(column, several[0])}). Mend that, or say"
        return _Doubt([column], cause, ("multilabel", "class"))
    if max(names.values()) < 2:
        return _Doubt([column], "has separators in cells, which may be lists or long names", ("multilabel", "class"))
    return Reading("multilabel", [column])


def _first(column: Column, cell: str) -> str:
    return f"{column.places[column.cells.index(cell)]}: {cell!r}"
