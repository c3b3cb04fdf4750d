"""A video's answers over time: the picture's scores and ratings, and a lane for each person."""

import array
import collections
import dataclasses
import itertools
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from emotion_tf.drawing import lettering, palette
from emotion_tf.labels import DIMENSIONS
from emotion_tf.results import Person, Prediction

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.font_manager import FontProperties

_PLOTTED_LINES, _MAX_WORDED_LANES, _MAX_LANES = 9, 60, 500
_WIDTH_INCHES, _PANEL_INCHES, _LANE_INCHES, _THIN_LANE_INCHES = 10, 2.4, 0.6, 0.2
# About this many pixels of a lane's small print fit across it.
_LANE_PIXELS = 780


@dataclasses.dataclass
class _Lane:
    """One person's sightings. Each has a frame's index, a valence and an arousal in `rows`, and a word."""

    rows: "array.array[float]" = dataclasses.field(default_factory=lambda: array.array("f"))
    words: list[str] = dataclasses.field(default_factory=list)

    def add(self, frame: int, person: Person) -> None:
        self.rows.extend([frame, *(math.nan if x is None else x for x in (person.valence, person.arousal))])
        self.words.append(sys.intern(person.emotion or person.expression or next(iter(person.emotions or ()), "")))

    @property
    def table(self) -> np.ndarray:
        return np.reshape(self.rows, (-1, 3))


class Timeline:
    """It keeps a few numbers for each frame."""

    def __init__(self) -> None:
        self._times = array.array("d")
        self._panels: dict[str, dict[str, array.array[float]]] = collections.defaultdict(dict)
        self._lanes: dict[int, _Lane] = collections.defaultdict(_Lane)

    def add(self, prediction: Prediction) -> None:
        ratings = {name: x for name in DIMENSIONS if (x := getattr(prediction, name)) is not None}
        for title, values in (("scores", prediction.scores), ("ratings", ratings), ("numbers", prediction.numbers)):
            for name, value in (values or {}).items():
                self._panels[title].setdefault(name, array.array("f")).append(value)
        for place, person in enumerate(prediction.people or (), 1):
            self._lanes[person.track or place].add(len(self._times), person)
        self._times.append(prediction.timestamp or 0)

    def save(self, path: Path) -> None:
        self.figure().savefig(path, format="png", dpi=100)

    def figure(self) -> "Figure":
        from matplotlib.figure import Figure

        shown = sorted(sorted(self._lanes, key=lambda track: -len(self._lanes[track].words))[:_MAX_LANES])
        lane_inches = _LANE_INCHES if len(shown) <= _MAX_WORDED_LANES else _THIN_LANE_INCHES
        heights = [_PANEL_INCHES] * len(self._panels) + [lane_inches * len(shown)] * bool(shown) or [_PANEL_INCHES]
        figure = Figure(figsize=(_WIDTH_INCHES, sum(heights) + 0.9), layout="constrained")
        axes = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
        for panel, (title, lines) in zip(axes, self._panels.items(), strict=False):
            names = sorted(lines, key=lambda name: -max(lines[name]))[:_PLOTTED_LINES]
            drawn = [panel.plot(self._times, lines[name], ".-")[0] for name in names]
            panel.set_title(f"The picture's {title}", loc="left")
            key = panel.legend(drawn, map(lettering.legible, names), loc="center left", bbox_to_anchor=(1, 0.5))
            for text in key.get_texts():
                text.set(parse_math=False, fontproperties=_font(text.get_text()))
        if shown:
            self._draw_lanes(axes[-1], shown)
        axes[-1].set_xlabel("seconds")
        return figure

    def _draw_lanes(self, panel: "Axes", shown: list[int]) -> None:
        times, ratings = np.array(self._times), np.concatenate([self._lanes[track].table[:, 1:] for track in shown])
        ends = np.append(times[1:], times[-1] + (np.median(np.diff(times)) if len(times) > 1 else 1))
        rated = ratings[np.isfinite(ratings)]
        low, high = (math.floor(rated.min()), math.floor(rated.max()) + 1) if rated.size else (0, 1)
        for row, track in enumerate(shown):
            lane, colour = self._lanes[track], palette.colour(track)
            for run in np.split(lane.table, np.flatnonzero(np.diff(lane.table[:, 0]) > 1) + 1):
                frames = run[:, 0].astype(int)
                span = (times[frames[0]], ends[frames[-1]] - times[frames[0]])
                panel.broken_barh([span], (row - 0.46, 0.92), color=colour, alpha=0.25, linewidth=0)
                for column, style in ((1, "-"), (2, ":")):
                    levels = row + 0.42 - 0.6 * (run[:, column] - low) / (high - low)
                    panel.stairs(levels, [*times[frames], ends[frames[-1]]], baseline=None, color="black", ls=style)
            if len(shown) <= _MAX_WORDED_LANES:
                _write_words(panel, row, lane.words, times[lane.table[:, 0].astype(int)], ends[-1] - times[0])
        panel.set(ylim=(len(shown) - 0.5, -0.5), yticks=range(len(shown)), yticklabels=map(str, shown))
        for label, colour in zip(panel.get_yticklabels(), map(palette.colour, shown), strict=True):
            label.set(color=palette.ink(colour), bbox={"facecolor": colour, "linewidth": 0, "pad": 2})
        which = (
            "People" if len(shown) == len(self._lanes) else f"The {len(shown)} most seen of {len(self._lanes)} people"
        )
        key = f": valence (solid) and arousal (dotted), from {low} to {high} in each lane" if rated.size else ""
        panel.set_title(which + key, loc="left")


def _write_words(panel: "Axes", row: int, words: list[str], times: np.ndarray, seconds: float) -> None:
    """Each stretch of one answer is named where it starts. Where names would collide, the longer stretch wins."""
    stretches = [list(same) for word, same in itertools.groupby(range(len(words)), words.__getitem__) if word]
    taken: list[tuple[float, float]] = []
    for first, *_ in sorted(stretches, key=len, reverse=True):
        word = lettering.legible(words[first])
        start, end = times[first], times[first] + (lettering.width(word, 12) + 6) / _LANE_PIXELS * seconds
        if all(end <= left or start >= right for left, right in taken):
            taken.append((start, end))
            panel.text(start, row - 0.43, word, va="top", parse_math=False, fontproperties=_font(word))


def _font(text: str) -> "FontProperties":
    from matplotlib import font_manager

    for file in (files := lettering.font_files(text))[1:]:
        font_manager.fontManager.addfont(file)
    return font_manager.FontProperties([font_manager.get_font(file).family_name for file in files], size=8)
