"""A Beam plug-in for tests: `far://PATH` is the local PATH, behind a file system that the product cannot bypass.

Opening a file beside a `<name>.drop` loses the connection, once. Each model that is loaded is noted in $LOADS.
"""

import io
import os

from apache_beam.io.filesystem import FileMetadata
from apache_beam.io.localfilesystem import LocalFileSystem

from emotion_tf.inference import predictor

SCHEME = "far://"


def near(path):
    return path.removeprefix(SCHEME)


class FarFileSystem(LocalFileSystem):
    @classmethod
    def scheme(cls):
        return "far"

    def exists(self, path):
        return super().exists(near(path))

    def _list(self, folder):
        for file in super()._list(near(folder)):
            yield FileMetadata(SCHEME + near(file.path), file.size_in_bytes)

    def open(self, path, *_):
        try:
            os.remove(f"{near(path)}.drop")
        except FileNotFoundError:
            with open(near(path), "rb") as file:
                return io.BytesIO(file.read())
        raise ConnectionResetError("the connection dropped")


def noted_load(*arguments, load=predictor.load):
    with open(os.environ["LOADS"], "a") as loads:
        print(os.getpid(), file=loads)
    return load(*arguments)


if "CONTROL_API_SERVICE_DESCRIPTOR" in os.environ:  # In a worker's process.
    predictor.load = noted_load
