"""Chooses what a report holds of any number of records, in bounded memory, and says what it leaves out."""

import bisect
import collections
import heapq
import random
from collections.abc import Iterable

from emotion_tf.drawing.report_records import Scored

MAX_PICTURES = 10_000
MAX_FRAMES = 10_000
MAX_VIDEOS = 500
MAX_PEOPLE = 40_000
MAX_FAILURES = 1_000
# As many as the view shows at each end.
_EXTREMES = 6


class Selection:
    def __init__(self, records: Iterable[Scored]) -> None:
        self.totals = collections.Counter(dict.fromkeys(("pictures", "people", "videos", "failed"), 0))
        self._random = random.Random(0)
        # Heaps of (priority, place in the input, record), which lose their lowest.
        self._sample: list[tuple[float, int, Scored]] = []
        self._ends: dict[int, list[tuple[float, int, Scored]]] = {1: [], -1: []}
        self._failures: list[Scored] = []
        self._videos: dict[str, list[Scored]] = {}
        self._frames_seen: collections.Counter[str] = collections.Counter()
        self._frames_kept, self._stride = 0, 1
        for scored in records:
            if "error" in scored.record:
                self.totals["failed"] += 1
                self._failures += [scored] * (len(self._failures) < MAX_FAILURES)
            elif "timestamp" in scored.record:
                self._add_frame(scored)
            else:
                self._add_picture(scored)
        self.totals["videos"] = len(self._frames_seen)
        self.extremes = [scored for heap in self._ends.values() for _, _, scored in heap]
        self.kept = self._in_order()
        self._most_people = self._thin_crowds()

    def _add_picture(self, scored: Scored) -> None:
        self.totals.update(pictures=1, people=len(scored.record.get("people", ())))
        place = self.totals["pictures"]
        _keep(self._sample, (self._random.random(), place, scored), MAX_PICTURES)
        if "valence" in scored.record:
            for sign, heap in self._ends.items():
                _keep(heap, (sign * scored.record["valence"], place, scored), _EXTREMES)

    def _add_frame(self, scored: Scored) -> None:
        """Every video keeps one frame in `stride`, which doubles whenever there are too many."""
        path = scored.record["path"]
        if self._frames_seen[path] % self._stride == 0 and (path in self._videos or len(self._videos) < MAX_VIDEOS):
            self._videos.setdefault(path, []).append(scored)
            self._frames_kept += 1
        self._frames_seen[path] += 1
        while self._frames_kept > MAX_FRAMES:
            self._videos = {name: frames[::2] for name, frames in self._videos.items()}
            self._frames_kept, self._stride = sum(map(len, self._videos.values())), 2 * self._stride

    def _in_order(self) -> list[Scored]:
        """Pictures in their first order, then each video's frames, then failures."""
        pictures: dict[int, Scored] = {}
        for _, place, scored in (*self._ends[1], *self._ends[-1], *sorted(self._sample, reverse=True)):
            if len(pictures) < MAX_PICTURES:
                pictures[place] = scored
        frames = [frame for video in self._videos.values() for frame in video]
        return [*map(pictures.__getitem__, sorted(pictures)), *frames, *self._failures]

    def _thin_crowds(self) -> int | None:
        """Returns how many people a picture keeps, if not all. The largest come first."""
        crowds = [scored.record["people"] for scored in self.kept if "people" in scored.record]
        if sum(map(len, crowds)) <= MAX_PEOPLE:
            return None
        sizes = range(1, max(map(len, crowds)))
        most = bisect.bisect(sizes, MAX_PEOPLE, key=lambda size: sum(min(len(crowd), size) for crowd in crowds))
        for crowd in crowds:
            del crowd[most:]
        return most

    def notes(self) -> list[str]:
        pictures, videos, failed = (self.totals[name] for name in ("pictures", "videos", "failed"))
        ends = f", with the {_EXTREMES} most and least pleasant of all" if self._ends[1] else ""
        notes = {
            f"This report holds {MAX_PICTURES:,} of the {pictures:,} pictures, drawn at random{ends}. The other "
            f"{pictures - MAX_PICTURES:,} are left out of every chart and of the gallery.": pictures > MAX_PICTURES,
            f"It holds the first {MAX_VIDEOS:,} of the {videos:,} videos; the rest are left out.": videos > MAX_VIDEOS,
            f"Videos keep one scored frame in {self._stride}; the rest are left out.": self._stride > 1,
            f"A picture keeps its first {self._most_people} people; the rest are left out.": self._most_people,
            f"The first {MAX_FAILURES:,} of the {failed:,} failures are listed.": failed > MAX_FAILURES,
        }
        return [note for note, holds in notes.items() if holds]


def _keep(heap: list[tuple[float, int, Scored]], item: tuple[float, int, Scored], most: int) -> None:
    (heapq.heappush if len(heap) < most else heapq.heappushpop)(heap, item)
