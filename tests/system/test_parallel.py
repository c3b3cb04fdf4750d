import itertools
import os
import threading

import pytest

from emotion_tf.system import parallel


def test_results_keep_their_order_and_an_endless_input_is_read_lazily():
    numbers = itertools.count()
    assert list(itertools.islice(parallel.ordered_map(lambda n: n * n, numbers, 3), 50)) == [n * n for n in range(50)]
    assert next(numbers) <= 60


def test_a_live_sources_results_come_before_its_next_item():
    answered = threading.Semaphore(0)

    def source():
        for number in range(4):
            yield number
            assert answered.acquire(timeout=60)
        raise OSError("the pipe broke")

    found = []
    with pytest.raises(OSError, match="broke"):
        for burst in parallel.bursts(source()):
            for result in parallel.ordered_map(str, burst, 3):
                found.append(result)
                answered.release()
    assert found == list("0123")


def test_bursts_keep_every_item_in_order():
    assert list(itertools.chain.from_iterable(parallel.bursts(range(2000)))) == list(range(2000))


def test_a_containers_quota_reaches_the_frameworks(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr("joblib.externals.loky.backend.context._cpu_count_cgroup", lambda _: 1)
    parallel.limit(None)
    assert (parallel.cores(), os.environ["TF_NUM_INTRAOP_THREADS"]) == (1, "1")
