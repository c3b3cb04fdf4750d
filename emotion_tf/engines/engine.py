"""What every way of running a network offers."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

from emotion_tf.vectors import Vectors

Item = TypeVar("Item")
Context = TypeVar("Context")


class Engine(Protocol):
    identity: str

    def map(
        self, prepare: Callable[[Item], tuple[Context, Vectors | None]], items: Iterable[Item]
    ) -> Iterator[tuple[Context, Vectors | None]]:
        """Yields each item's context and the network's outputs for it, in order.

        `prepare` runs on worker threads. It returns whatever the caller wants back, and one
        example's inputs, or None to leave that item out of the network.
        """
