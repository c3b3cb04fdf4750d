"""Timing, peak memory and test photos for the benchmarks."""

import dataclasses
import functools
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from importlib import resources
from pathlib import Path

import numpy as np
from PIL import Image

# Multiplies the number of photos in each benchmark.
SCALE = int(os.environ.get("BENCHMARK_SCALE", "1"))
PORTRAIT = resources.files("matplotlib") / "mpl-data/sample_data/grace_hopper.jpg"


def in_scratch(main: Callable[[Path], None]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))


def side_by_side(jobs: Mapping[str, Callable[[], object]], rounds: int = 3, pause: float = 0) -> dict[str, float]:
    """Each job's median seconds. Jobs take turns, so that a machine's drift hits them alike."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            time.sleep(pause)  # Lets the other side's prefetching come to rest.
            start = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def print_ratios(title: str, seconds: Mapping[str, float], items: int = 1) -> None:
    """The first entry is ours."""
    print(title)
    ours = next(iter(seconds.values()))
    for name, time_taken in seconds.items():
        print(f"  {name:<34}{1000 * time_taken / items:10.1f} ms  {time_taken / ours:5.2f}x", flush=True)


Jobs = Mapping[str, Callable[[], object]]


def across_processes(
    module: str, sides: Mapping[str, Callable[[], Jobs]], arguments: Sequence[str], items: int
) -> None:
    """Times the same jobs in a process for each side, since two frameworks' thread pools disturb each other.

    PEER_PYTHON may name another environment's interpreter for the peer.
    """
    if arguments:  # This is one side's process: run each job that is asked for on stdin.
        jobs = sides[arguments[0]]()
        for job in jobs.values():
            job()
        print(*jobs, sep="\t", flush=True)
        for line in sys.stdin:
            jobs[line.strip()]()
            print(flush=True)
        return

    interpreters = [sys.executable, os.environ.get("PEER_PYTHON", sys.executable)]
    workers = {}
    for python, side in zip(interpreters, sides, strict=True):
        workers[side] = subprocess.Popen(
            [python, "-m", module, side], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        names = workers[side].stdout.readline().strip().split("\t")

    def ask(worker: subprocess.Popen[str], name: str) -> None:
        print(name, file=worker.stdin, flush=True)
        if not worker.stdout.readline():
            raise RuntimeError("a side's process has died")

    for name in names:
        jobs = {side: functools.partial(ask, worker, name) for side, worker in workers.items()}
        print_ratios(f"{name}, for each picture", side_by_side(jobs, pause=1), items)
    for worker in workers.values():
        worker.communicate()


@dataclasses.dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def process_cost(command: Sequence[object], **environment: str) -> Cost:
    """The wall time and peak resident memory of a whole process."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), env=os.environ | environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def photo(size: tuple[int, int], seed: int) -> Image.Image:
    """A real photo, enlarged, with grain so that it costs a decoder what a camera's file does."""
    generator = np.random.default_rng(seed)
    source = Image.open(str(resources.files("sklearn") / "datasets/images" / ("china.jpg", "flower.jpg")[seed % 2]))
    left, top = generator.integers(80, size=2)
    pixels = np.asarray(source.resize(size, box=(left, top, left + 520, top + 340))).clip(0, 243)
    return Image.fromarray(pixels + generator.integers(12, size=(size[1], size[0], 1), dtype=np.uint8))


def crowd(count: int, seed: int) -> Image.Image:
    room, columns = photo((1600, 1200), 2 * seed), min(count, 5)
    height = min(1100 // math.ceil(count / columns), 1700 // columns)
    portrait = Image.open(str(PORTRAIT)).resize((height * 5 // 6, height))
    for index in range(count):
        room.paste(portrait, (20 + index % columns * (1560 // columns), 1200 - (index // columns + 1) * (height + 40)))
    return room


def write_photos(folder: Path, count: int, size: tuple[int, int]) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{index}.jpg" for index in range(count)]
    for seed, path in enumerate(paths):
        photo(size, seed).save(path, quality=90)
    return paths
