import contextlib
import functools
import http.client
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import requests

import emotion_tf
from emotion_tf.inference.analysis import Analysis
from emotion_tf.system import parallel
from tests import pictures, servers

PHOTO = Path(pictures.TEMPLE).read_bytes()
WORKERS = 2


@pytest.fixture(scope="module")
def model():
    return emotion_tf.load()


@pytest.fixture
def gate(monkeypatch):
    """Holds every picture before it is decoded, and lists those that came."""
    gate, decode = threading.Event(), Analysis.open
    gate.jobs = []

    def held(job):
        gate.jobs.append(job)
        assert gate.wait(60)
        return decode(job)

    monkeypatch.setattr(parallel, "cores", lambda: WORKERS - 1)
    monkeypatch.setattr(Analysis, "open", held)
    yield gate
    gate.set()


def post(stack, port, body=PHOTO, headers=None):
    connection = stack.enter_context(contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)))
    connection.request("POST", "/predict", body, headers or {})
    return connection


def test_queued_work_is_dropped_when_its_client_leaves(model, gate):
    with servers.running(model) as server:
        with contextlib.ExitStack() as stack:
            for _ in range(12):
                post(stack, server.port)
            servers.wait_until(lambda: len(server.queue) == 12 and gate.jobs)
        servers.wait_until(lambda: len(server.queue) <= WORKERS)
        gate.set()
        assert requests.post(f"{server.url}/predict", data=PHOTO).status_code == 200
    assert len(gate.jobs) <= WORKERS + 1


def test_a_form_ends_early_when_its_client_leaves(model, gate):
    form = requests.Request("POST", "http://127.0.0.1", files=[("file", ("a.jpg", PHOTO))] * 64).prepare()
    with servers.running(model) as server:
        with contextlib.ExitStack() as stack:
            post(stack, server.port, form.body, form.headers)
            servers.wait_until(lambda: gate.jobs)
        servers.wait_until(lambda: not server.runner.server_state.connections)
        requests.get(f"{server.url}/v1/models/mine")  # By its answer, the loop has told the ticket.
        gate.set()
    assert len(gate.jobs) < 8


def test_a_stop_turns_away_what_is_queued_or_still_arriving(model, gate):
    with servers.running(model) as server, contextlib.ExitStack() as stack:
        begun = [post(stack, server.port) for _ in range(WORKERS)]
        servers.wait_until(lambda: len(server.queue) == WORKERS and parallel.working() >= WORKERS)
        waiting = [post(stack, server.port), post(stack, server.port, b"half", {"Content-Length": "9"})]
        servers.wait_until(lambda: len(server.queue) == WORKERS + 2)
        server.runner.should_exit = True
        assert [connection.getresponse().status for connection in waiting] == [503, 503]
        gate.set()
        assert [connection.getresponse().status for connection in begun] == [503] * WORKERS


@pytest.mark.slow
def test_ctrl_c_under_load_stops_the_command_without_a_word():
    command = [sys.executable, "-m", "emotion_tf.bin.serve", "--port=0"]
    # A shell's background job, as the tests may be, passes on that Ctrl-C is ignored.
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as server,
        contextlib.ExitStack() as stack,
    ):
        stack.callback(server.kill)
        port = int(server.stdout.readline().rpartition(":")[2])
        connections = [post(stack, port) for _ in range(60)]
        assert connections[0].getresponse().status == 200
        server.send_signal(signal.SIGINT)
        assert server.communicate(timeout=60) == ("", "") and server.returncode == 130
