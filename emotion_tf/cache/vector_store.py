"""Vectors that were costly to compute, kept in the cache under a digest of all that made them."""

import hashlib
import sqlite3
import threading

import safetensors.numpy

from emotion_tf.cache import location
from emotion_tf.errors import EmotionError
from emotion_tf.vectors import Vectors


class VectorStore:
    """The outputs of one network, named by `identity`, for each input. Threads and processes may share it."""

    def __init__(self, folder: str, identity: str) -> None:
        name = f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.sqlite"
        self._path = location.writable(folder) / name
        self._lock = threading.Lock()
        self._own = sqlite3.connect(self._path, timeout=60, isolation_level=None, check_same_thread=False)
        self._readable = [self._own]
        self._execute(self._own, "PRAGMA synchronous = OFF")
        self._execute(self._own, "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, value BLOB)")
        read_only = location.home() / folder / name
        if read_only != self._path and read_only.exists():
            uri = f"{read_only.absolute().as_uri()}?mode=ro"
            self._readable.append(sqlite3.connect(uri, uri=True, check_same_thread=False))

    def get(self, content: bytes) -> Vectors | None:
        key = hashlib.sha256(content).digest()
        for database in self._readable:
            if rows := self._execute(database, "SELECT value FROM vectors WHERE key = ?", key):
                return safetensors.numpy.load(rows[0][0])
        return None

    def put(self, content: bytes, vectors: Vectors) -> None:
        key, value = hashlib.sha256(content).digest(), safetensors.numpy.save(vectors)
        self._execute(self._own, "INSERT OR REPLACE INTO vectors VALUES (?, ?)", key, value)

    def _execute(self, database: sqlite3.Connection, statement: str, *values: bytes) -> list[tuple[bytes]]:
        try:
            with self._lock:
                return database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise EmotionError(f"the feature cache {self._path} failed: {error}. It is safe to delete.") from error
