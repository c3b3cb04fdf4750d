"""The real server on loopback, in a thread of the tests' own process."""

import contextlib
import threading
import time
import types

from emotion_tf.serving import server
from emotion_tf.serving.limits import Limits
from emotion_tf.serving.visitors import Visitors


@contextlib.contextmanager
def running(model, name="mine", limits=None, visitors=None, port=0):
    with server.listen("127.0.0.1", port) as listener:
        service = server.Service(model, name, limits or Limits(), visitors or Visitors())
        runner, port = server.Runner(service), listener.getsockname()[1]
        (thread := threading.Thread(target=runner.run, args=([listener],))).start()
        try:
            yield types.SimpleNamespace(url=f"http://127.0.0.1:{port}", port=port, queue=service.queue, runner=runner)
        finally:
            runner.should_exit = True
            thread.join()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
